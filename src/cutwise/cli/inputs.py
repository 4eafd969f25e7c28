"""Open the files that a command names, and settle which columns it means."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from cutwise.cli.console import remark
from cutwise.cli.options import Labelling, Reading
from cutwise.core.columns import Columns
from cutwise.core.wording.note import Note
from cutwise.core.wording.reading import column_guessed
from cutwise.data.files.options import Options
from cutwise.data.guessing import guess_label, guess_score

if TYPE_CHECKING:
    from cutwise.data.files import Sheet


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
    label = guess_label(data, labelling.positive, [*labelling.columns, *others])
    return _noting(data, column_guessed("label", label)), label


def with_label_and_score(
    data: Any, labelling: Labelling, score: str | None, others: Sequence[str | None] = ()
) -> tuple[Any, str, str]:
    """The same with its column of scores too."""
    data, label = with_label(data, labelling, [score, *others])
    if score is None:
        score = guess_score(data, [label, *others, *labelling.columns])
        data = _noting(data, column_guessed("score", score))
    return data, label, score


def _noting(data: Any, note: Note) -> Any:
    if isinstance(data, Columns):
        return replace(data, notes=(*data.notes, note))  # type: ignore[type-var]
    remark(note)
    return data
