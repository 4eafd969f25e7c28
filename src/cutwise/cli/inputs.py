"""Open the files that a command names, and settle which columns it means."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from cutwise.cli.console import remark
from cutwise.cli.lists import Texts, items
from cutwise.cli.options import Labelling, Reading
from cutwise.core.columns import Columns
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.wording.note import Note
from cutwise.core.wording.reading import column_guessed
from cutwise.data.curves import roc, roc_by
from cutwise.data.each import Curves, roc_each
from cutwise.data.files.options import Options
from cutwise.data.frames import names_of
from cutwise.data.guessing import guess_label, guess_score
from cutwise.data.subjects import present_subjects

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
    patterns = [piece.strip().casefold() for each in texts for piece in re.split("[,:]", each)]

    def also_loaded(name: str) -> bool:
        return any(fnmatchcase(name.casefold(), each) for each in patterns)

    options = Options(**vars(reading), borrowed=borrowed, also_loaded=also_loaded)
    return _using(read_with(files, _plain_names(columns), options), may_stream)


def to_guess(*names: str | None) -> list[str]:
    """Any column may be wanted if one of these has not been named."""
    return [] if all(names) else ["*"]


def _plain_names(columns: Sequence[str | None]) -> list[str]:
    """Patterns, lists and bands can be told from names only once the header has been read."""
    return [name for name in columns if name and not set(name) & set("*,:")]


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


def many_curves(data: Any, labelling: Labelling, score: str | None, lower_is_positive: bool) -> Curves:
    if labelling.label is None or score is None:
        raise CutwiseError("With a pattern, give both --label and --score, as in --label 'y_*' --score 'p_*'.")
    return roc_each(labelling.label, score, data=data, lower_is_positive=lower_is_positive, **labelling.options)


def _noting(data: Any, note: Note) -> Any:
    if isinstance(data, Columns):
        return replace(data, notes=(*data.notes, note))  # type: ignore[type-var]
    remark(note)
    return data


@dataclass(frozen=True)
class Scored:
    """A table whose label and score are known."""

    data: Any
    label: str
    score: str
    options: dict[str, Any]

    @classmethod
    def of(
        cls,
        data: Any,
        labelling: Labelling,
        score: str | None,
        lower_is_positive: bool,
        levels: Texts,
        *others: str | None,
    ) -> "Scored":
        """The table with the columns that were named, or else guessed."""
        data, label = with_label(data, labelling, [score, *others])
        if score is None:
            score = guess_score(data, [label, *others, *labelling.columns])
            data = _noting(data, column_guessed("score", score))
        return cls(
            data, label, score, labelling.options | {"lower_is_positive": lower_is_positive, "levels": items(levels)}
        )

    def curve(self) -> Curve:
        """The curve of all the rows."""
        return roc(self.label, self.score, data=self.data, **self.options)

    def by(self, column: Sequence[str]) -> dict[str, Curve]:
        """The curve of each segment."""
        return roc_by(self.label, self.score, column, data=self.data, **self.options)

    def on(self, data: Any, like: Curve) -> Curve:
        """The curve of another table with the same columns and labels."""
        cluster = False if self.options["cluster"] is False else present_subjects(like.subject.cluster, names_of(data))
        options = self.options | {"positive": like.subject.classes, "cluster": cluster}
        return replace(self, data=data, options=options).curve()
