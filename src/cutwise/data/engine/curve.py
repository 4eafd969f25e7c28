"""A curve that holds only an outline, and asks the engine for the detail where an answer depends on it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np

from cutwise.core.arrays import Bools, Floats
from cutwise.core.curve import Curve
from cutwise.core.sample import Roles
from cutwise.core.segments import group_values
from cutwise.core.tally import Tally
from cutwise.data.engine.bins import Bins, Ramp, open_bins, survey, wins_within
from cutwise.data.engine.rows import Rows, among, distinct, take_rows

MOST_ROWS_TALLIED_WHOLE = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class EngineCurve(Curve):
    source: Rows
    bins: Bins
    ramps: tuple[Ramp, ...]
    opened: dict[tuple[int, int], Bins] = field(default_factory=dict)
    """What earlier queries found inside each bin, by zoom and cell."""

    @property
    def is_complete(self) -> bool:
        return False

    @cached_property
    def auc(self) -> float:
        if not self.has_both_classes:
            return math.nan
        tally = self.tally
        negatives = tally.steps[1].tolist()
        between = 2 * sum(above * count for above, count in zip(tally.tp[:-1].tolist(), negatives, strict=True))
        return min((between + wins_within(self.source, self.ramps)) / (2 * self.positives * self.negatives), 1)

    @cached_property
    def average_precision(self) -> float:
        """Approximate: a wide step is taken at its middle."""
        steps = self.tally.steps[:2]
        tp, fp = self.tally.sums[:2, 1:] - steps / 2 * self.tally.wide
        return float((steps[0] * tp / (tp + fp)).sum() / self.positives) if self.positives else math.nan

    @cached_property
    def outline(self) -> Tally:
        return self.tally

    @property
    def notes(self) -> tuple[str, ...]:
        return (
            *super().notes,
            "The rows stayed in their engine. The AUC, the counts and the optima are exact. Average precision, "
            "partial areas, calibration, smoothing, the AUC's and the cut-off's intervals and the figures for new "
            "data are approximate, from an outline of exact points.",
        )

    def zoomed(self, wanted: Callable[[Tally], Bools]) -> Tally:
        bins = self.bins
        while (steps := wanted(tally := bins.tally) & tally.wide).any():
            steps &= bins.zooms == bins.zooms[steps].min()
            bins = Bins.joined([bins[~steps], *self._inside(bins[steps])])
        return tally

    def split_at(self, signed_cutoffs: Floats) -> Tally:
        ordered = np.sort(signed_cutoffs)
        return self.zoomed(
            lambda tally: np.searchsorted(ordered, tally.high, "right") > np.searchsorted(ordered, tally.low, "right")
        )

    def _inside(self, bins: Bins) -> list[Bins]:
        keys = list(zip(bins.zooms.tolist(), bins.cells.tolist(), strict=True))
        if new := [index for index, key in enumerate(keys) if key not in self.opened]:
            finer = open_bins(self.source, self.ramps, bins[np.array(new)])
            ends = np.searchsorted(-finer.high, -bins.low[new], "right")
            for index, rows in zip(new, np.split(np.arange(len(finer.high)), ends[:-1]), strict=True):
                self.opened[keys[index]] = finer[rows]
        return [self.opened[key] for key in keys]


def _curve(rows: Rows) -> Curve:
    bins, ramps = survey(rows)
    subject = replace(rows.subject, rows=int(bins.sizes.sum()))
    curve = EngineCurve(subject, bins.tally, rows, bins, ramps)
    if subject.rows <= MOST_ROWS_TALLIED_WHOLE or not curve.tally.wide.any():
        return Curve(subject, curve.zoomed(lambda tally: tally.wide))
    return curve


def engine_curve(data: Any, roles: Roles) -> Curve:
    return _curve(take_rows(data, roles))


def engine_curves_by(data: Any, roles: Roles, by: str) -> dict[str, Curve]:
    rows, segment = take_rows(data, roles, by), nw.col("segment")
    values = distinct(rows.frame, segment)
    return {
        name: _curve(rows.where(among(segment, [values[index] for index in members])))
        for name, members in group_values(by, values).items()
    }
