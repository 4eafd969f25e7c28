"""Open the files that a command names, and settle which columns it means."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from cutwise.cli.options import Labelling, Reading
from cutwise.core.columns import Columns
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.data.curves import roc, roc_by
from cutwise.data.guessing import guess_label, guess_score


@contextmanager
def opened(
    files: Sequence[str], columns: Sequence[str | None], reading: Reading, *, may_stream: bool = True
) -> Iterator[Any]:
    """The files' table, or a lazy frame if they are Parquet and too large to load."""
    from cutwise.data.dataset import as_sheet, is_dataset, is_large, scanning, within_budget
    from cutwise.data.files import read

    if not files:
        raise CutwiseError("Name the file to read, or - for standard input.")
    if not is_dataset(files):
        yield read(files[0], [each for each in columns if each], **vars(reading))
        return
    for option in (name for name, value in vars(reading).items() if value is not None):
        raise CutwiseError(f"--{option} has no effect on Parquet. Leave it out.")
    with scanning(files) as frame:
        yield within_budget(frame) if may_stream and is_large(frame) else as_sheet(frame)


def with_label(data: Any, labelling: Labelling, others: Sequence[str | None]) -> tuple[Any, str]:
    if labelling.label is not None:
        return data, labelling.label
    label = guess_label(_preview(data), labelling.positive, [labelling.counts, labelling.weights, *others])
    return _noting(data, f"The label is taken to be {label}, the only column that fits."), label


def _preview(data: Any) -> Columns:
    from cutwise.data.frames import as_columns

    return data if isinstance(data, Columns) else as_columns(data.head(100_000))


def _noting(data: Any, note: str) -> Any:
    if isinstance(data, Columns):
        return replace(data, notes=(*data.notes, note))  # type: ignore[type-var]
    from cutwise.cli.console import remark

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
        cls, data: Any, labelling: Labelling, score: str | None, lower_is_positive: bool, by: str | None = None
    ) -> "Scored":
        data, label = with_label(data, labelling, [score, by])
        if score is None:
            score = guess_score(_preview(data), [label, by, labelling.counts, labelling.weights])
            data = _noting(data, f"The score is taken to be {score}, the only column that fits.")
        return cls(data, label, score, labelling.options | {"lower_is_positive": lower_is_positive})

    def curve(self) -> Curve:
        return roc(self.label, self.score, data=self.data, **self.options)

    def by(self, column: str) -> dict[str, Curve]:
        return roc_by(self.label, self.score, column, data=self.data, **self.options)

    def on(self, data: Any, like: Curve) -> Curve:
        """The curve of another table with the same columns and labels."""
        return replace(self, data=data, options=self.options | {"positive": like.subject.classes}).curve()
