"""Open the files that a command names, and settle which columns it means."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from cutwise.cli.console import remark
from cutwise.cli.options import Labelling, Reading
from cutwise.core.columns import Columns
from cutwise.core.errors import CutwiseError, UnknownNameError
from cutwise.core.text import listed
from cutwise.core.wording.note import Note
from cutwise.core.wording.options import option
from cutwise.core.wording.reading import column_guessed
from cutwise.data.files.options import Options
from cutwise.data.frames import names_of
from cutwise.data.guessing import possible_labels, possible_scores
from cutwise.data.proposing import likeliest_label, likeliest_score_by_name

if TYPE_CHECKING:
    from cutwise.data.files import Sheet


class UsageError(CutwiseError):
    """A command that lacks a part, so that an example of the whole command helps."""


class _UnnamedError(UnknownNameError):
    """A label or a score that was not named, and cannot be guessed. Its `name` is the likeliest label, if any."""


def opened(
    files: str | Sequence[str],
    columns: Sequence[str | None],
    reading: Reading,
    *,
    likely: Sequence[str | None] = (),
    may_stream: bool = True,
    borrowed: bool = False,
) -> AbstractContextManager[Any]:
    """The files' table, or its lazy frame if it is Parquet too large to load.

    It must have the `columns`. Those that are `likely` to be wanted too are loaded with them.
    """
    from cutwise.data.files.reading import read_with

    if not files:
        raise UsageError("Name the file to read, or - for standard input.")
    texts = [*filter(None, likely), *{*filter(None, columns)}.difference(_plain_names(columns))]
    patterns = [
        piece.strip().casefold() for each in texts for piece in (*re.split("[,:]", each), *re.split("[,:+]", each))
    ]

    def also_loaded(name: str) -> bool:
        return any(fnmatchcase(name.casefold(), each) for each in patterns)

    options = Options(**vars(reading), borrowed=borrowed, also_loaded=also_loaded)
    return _using(read_with(files, _plain_names(columns), options), may_stream)


def to_guess(*names: str | None) -> list[str]:
    """Any column may be wanted if one of these has not been named."""
    return [] if all(names) else ["*"]


def _plain_names(columns: Sequence[str | None]) -> list[str]:
    """Patterns, lists and bands can be told from names only once the header has been read."""
    return [name for name in columns if name and not set(name) & set("*,:+")]


@contextmanager
def _using(sheet: "Sheet", may_stream: bool) -> Iterator[Any]:
    from cutwise.data.files.sheet import refusing_damage

    if sheet.stream is None or not may_stream:
        yield sheet
        return
    remark(*sheet.notes)
    with refusing_damage():
        yield sheet.stream


def with_label(data: Any, labelling: Labelling, others: Sequence[str | None]) -> tuple[Any, str]:
    """The table and its label column, with a note if that had to be guessed."""
    if labelling.label is not None:
        return data, labelling.label
    candidates = possible_labels(data, labelling.positive, [*labelling.columns, *others])
    label = likeliest_label(candidates)
    if label is None or len(candidates) > 1:
        raise _UnnamedError(_asking_for("label", "true outcomes", label, "with two values", candidates, data), label)
    return _noting(data, column_guessed("label", label)), label


def with_label_and_score(
    data: Any, labelling: Labelling, score: str | None, others: Sequence[str | None] = ()
) -> tuple[Any, str, str]:
    """The same with its column of scores too."""
    data, label = with_label(data, labelling, [score, *others])
    if score is None:
        candidates = possible_scores(data, [label, *others, *labelling.columns])
        score = likeliest_score_by_name(candidates)
        if score is None or len(candidates) > 1:
            raise _UnnamedError(_asking_for("score", "scores", score, "of numbers", candidates, data), label)
        data = _noting(data, column_guessed("score", score))
    return data, label, score


def _asking_for(role: str, content: str, example: str | None, kind: str, candidates: Sequence[str], data: Any) -> str:
    if example is None:
        names = listed(names_of(data), 30)
        return f"Name the column of {content} with {option(role)}. There is no column {kind} in {names}."
    advice = f"Name the column of {content}, as in {option(role, example)}."
    return f"{advice} The columns {kind} are {listed(candidates, 30)}."


@contextmanager
def offering_a_fit(files: Sequence[str], labelling: Labelling, score: str | None) -> Iterator[None]:
    """Add the command that fits a model to an error about the score column, which a raw table does not have."""
    try:
        yield
    except UnknownNameError as error:
        is_about_the_score = score is None if isinstance(error, _UnnamedError) else error.name == score
        if not is_about_the_score:
            raise
        label = labelling.label or (error.name if isinstance(error, _UnnamedError) else None)
        named = (option(name, value) for name, value in (("label", label), ("positive", labelling.positive)) if value)
        command = " ".join([shlex.join(["cutwise", "fit", *files]), *named])
        raise CutwiseError(f"{error} If the table has no scores yet, fit a model that makes them: {command}") from None


def _noting(data: Any, note: Note) -> Any:
    if isinstance(data, Columns):
        return replace(data, notes=(*data.notes, note))  # type: ignore[type-var]
    remark(note)
    return data
