"""The cut-off table."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cutwise.core.arrays import Array, Floats
from cutwise.core.metrics import METRICS, Confusion, Metric
from cutwise.core.sample import Subject
from cutwise.core.text import Displayed, Grid, amount, exactly

MAIN_METRICS = tuple(METRICS[name] for name in ("accuracy", "sensitivity", "specificity", "precision"))


@dataclass(frozen=True, eq=False, repr=False)
class Table(Displayed):
    """The counts at each of several cut-offs. Among the `cutoffs`, NaN means that nobody is flagged."""

    subject: Subject
    cutoffs: Floats
    confusion: Confusion

    def __len__(self) -> int:
        return len(self.cutoffs)

    def __getitem__(self, rows: slice | Array) -> "Table":
        return Table(self.subject, self.cutoffs[rows], self.confusion[rows])

    def __iter__(self) -> Iterator[tuple[float | None, Confusion]]:
        for row, cutoff in enumerate(self.cutoffs.tolist()):
            yield None if math.isnan(cutoff) else cutoff, self.confusion[row]

    def including(self, other: "Table") -> "Table":
        """Both tables' rows in order of rows flagged. Where the counts are the same, `other`'s cut-offs stand."""
        same = np.isin(*(each.confusion.tp + 1j * each.confusion.flagged for each in (self, other)))
        own = self[~same | np.isnan(self.cutoffs)]
        tp, fp, fn, tn = map(np.concatenate, zip(own.confusion.counts, other.confusion.counts, strict=True))
        first, second = own.confusion.unfinished, other.confusion.unfinished
        unfinished = first and second and (np.append(first[0], second[0]), np.append(first[1], second[1]))
        cutoffs = np.concatenate([own.cutoffs, other.cutoffs])
        both = Table(self.subject, cutoffs, Confusion(tp, fp, fn, tn, self.confusion.prevalence, unfinished=unfinished))
        return both[np.argsort(np.nan_to_num(-self.subject.sign * cutoffs, nan=-np.inf))]

    def columns(self) -> dict[str, Array]:
        """The cut-offs, the four counts, every metric, and how to read the cut-offs."""
        columns = {"cutoff": self.cutoffs, **self.confusion.to_dict()}
        if self.confusion.prevalence is None and self.confusion.unfinished is None:
            columns["flagged"] = self.confusion.tp + self.confusion.fp
        reading = {"operator": self.subject.operator, "positive": self.subject.classes.positive}
        return columns | {name: np.full(len(self), value) for name, value in reading.items()}

    def to_pandas(self) -> Any:
        """The columns as a pandas DataFrame."""
        import pandas

        return pandas.DataFrame(self.columns())

    def to_polars(self) -> Any:
        """The columns as a Polars DataFrame."""
        import polars

        return polars.DataFrame(self.columns(), nan_to_null=True)

    def grid(self, metrics: Sequence[Metric] = MAIN_METRICS) -> Grid:
        """The table as cells of text, with these metrics."""
        rows = [
            [exactly(cutoff), amount(at.tp), amount(at.fp), *(each.show(each(at)) for each in metrics)]
            for cutoff, at in self
        ]
        return Grid([f"cut-off {self.subject.operator}", "tp", "fp", *(each.title for each in metrics)], rows)

    def _display(self) -> tuple[str, Grid]:
        caption = f"Cut-offs on {self.subject.score}, to find {self.subject.outcome}"
        if len(self) <= 30:
            return caption, self.grid()
        return f"{caption} (21 of {len(self):,} rows)", self[np.linspace(0, len(self) - 1, 21).astype(int)].grid()
