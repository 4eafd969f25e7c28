"""A curve that holds only an outline, and asks the engine for the detail where an answer depends on it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cutwise.core.arrays import Bools, Floats
from cutwise.core.curve import Curve
from cutwise.core.tally import Tally
from cutwise.core.wording.note import Note
from cutwise.core.wording.rows import rows_in_engine
from cutwise.data.engine.bins import Bins, Ramp, first_bins, open_bins, wins_within
from cutwise.data.engine.ranks import wins_by_ranks
from cutwise.data.engine.tallied import Rows

MOST_ROWS_TALLIED_WHOLE = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class OutlineCurve(Curve):
    """A curve of more rows than memory holds, whose tally is an outline."""

    @property
    def is_complete(self) -> bool:
        return False

    @cached_property
    def average_precision(self) -> float:
        """The average precision, approximately: a wide step is taken at its middle."""
        steps = self.tally.steps[:2]
        tp, fp = self.tally.sums[:2, 1:] - steps / 2 * self.tally.wide
        return float((steps[0] * tp / (tp + fp)).sum() / self.positives) if self.positives else math.nan

    @cached_property
    def outline(self) -> Tally:
        return self.tally

    @property
    def notes(self) -> tuple[Note, ...]:
        return (*super().notes, rows_in_engine())

    def split_at(self, signed_cutoffs: Floats) -> Tally:
        ordered = np.sort(signed_cutoffs)
        return self.zoomed(
            lambda tally: np.searchsorted(ordered, tally.high, "right") > np.searchsorted(ordered, tally.low, "right")
        )


@dataclass(frozen=True, eq=False, repr=False)
class EngineCurve(OutlineCurve):
    """The curve of rows that stay in an engine. Its tally is the outline that `bins` make."""

    source: Rows
    bins: Bins
    ramps: tuple[Ramp, ...]
    opened: dict[tuple[int, int], Bins] = field(default_factory=dict)
    """What earlier queries found inside each bin, by zoom and cell."""

    @cached_property
    def auc(self) -> float:
        if not self.has_both_classes:
            return math.nan
        if self.source.is_plain and self.source.frame.implementation.is_duckdb():
            pairs = int(self.positives) * int(self.negatives)
            return wins_by_ranks(self.source, self.bins.totals.overall) / (2 * pairs)
        tally = self.tally
        negatives = tally.steps[1].tolist()
        between = 2 * sum(above * count for above, count in zip(tally.tp[:-1].tolist(), negatives, strict=True))
        within = wins_within(self.source, self.ramps, self.bins)
        return min((between + within) / (2 * self.positives * self.negatives), 1)

    def zoomed(self, wanted: Callable[[Tally], Bools]) -> Tally:
        bins = self.bins
        while True:
            tally = bins.tally
            steps = wanted(tally) & tally.wide
            if not steps.any():
                return tally
            steps &= bins.zooms == bins.zooms[steps].min()
            bins = Bins.joined([bins[~steps], *self._inside(bins[steps])])

    def _inside(self, bins: Bins) -> list[Bins]:
        keys = list(zip(bins.zooms.tolist(), bins.cells.tolist(), strict=True))
        new = [index for index, key in enumerate(keys) if key not in self.opened]
        if new:
            finer = open_bins(self.source, self.ramps, bins[np.array(new)])
            self.opened.update(zip((keys[index] for index in new), finer, strict=True))
        return [self.opened[key] for key in keys]


def binned_curve(rows: Rows) -> Curve:
    """The curve of checked rows in DuckDB or Spark."""
    bins, ramps = first_bins(rows)
    curve = EngineCurve(rows.subject, bins.tally, rows, bins, ramps)
    if rows.subject.rows <= MOST_ROWS_TALLIED_WHOLE or not curve.tally.wide.any():
        return Curve(rows.subject, curve.zoomed(lambda tally: tally.wide))
    return curve
