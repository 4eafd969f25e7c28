"""Ranking the rows of all segments on one scale, so that one search gives each segment its cut-off.

The scale is the risk, with each segment's offset shrunk toward none. To even a figure across the segments, the scale is
instead that figure's level within the row's own segment.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from cutwise.core.arrays import Bools, Floats, side_by_side
from cutwise.core.curve import Curve
from cutwise.core.errors import UnattainableError
from cutwise.core.metrics import Confusion, Metric
from cutwise.core.segments import positions_by_segment
from cutwise.core.sorting import tally_of
from cutwise.core.tally import Tally
from cutwise.rule.policies import PerSegment
from cutwise.stats.inference import effective_tally, successes_and_failures
from cutwise.stats.risk import segment_offsets, smooth_log_odds
from cutwise.study.recipe import Recipe
from cutwise.study.rows import LoadedRows

FEWEST_EVENED = 10
"""A segment with fewer cases of a figure cannot have it evened, and takes the common cut-off."""
SMALL_GAP = 0.01

Scale: TypeAlias = tuple[Floats, Floats]
"""Signed scores from the lowest up, and the place of each on the common scale."""


@dataclass(frozen=True, eq=False)
class SegmentRanking:
    """Each segment's `scales`, and last the one for any other segment. `tallies` has each segment's own rows."""

    rows: LoadedRows
    recipe: Recipe
    tallies: Sequence[Tally | None]
    scales: Sequence[Scale]
    is_evened: Sequence[bool]

    @classmethod
    def learned(cls, rows: LoadedRows, recipe: Recipe) -> "SegmentRanking":
        sample, segments = replace(rows.sample, subjects=None), rows.segments
        parts = positions_by_segment(segments.codes, len(segments.levels))
        tallies = side_by_side(
            lambda part: tally_of(sample.where(part)) if len(part) else None, parts, len(rows.measure)
        )
        if recipe.equal is None:
            return cls(rows, recipe, tallies, _by_risk(rows, tallies), [False] * len(tallies))
        is_evened = [can_be_evened(rows, tally, recipe.equal) for tally in tallies]
        if sum(is_evened) < 2:
            raise UnattainableError(
                f"To even the {recipe.equal.title}, two segments need {FEWEST_EVENED} or more cases of it."
            )
        whole, class_scales = rows.curve.tally, rows.class_scales(recipe.prevalence)
        own = (tally if tally and evened else whole for tally, evened in zip(tallies, is_evened, strict=True))
        return cls(
            rows, recipe, tallies, [_by_level(each, recipe.equal, class_scales) for each in (*own, whole)], is_evened
        )

    @cached_property
    def _grid(self) -> Floats | None:
        """With a step, the signed cut-offs that are allowed, from the highest down."""
        curve, step = self.rows.curve, self.recipe.criterion.step
        return None if step is None else np.sort(curve.signed_all(curve.grid(step)))[::-1]

    def _places(self, segment: int, scores: Floats) -> Floats:
        """Where some signed scores of a segment lie on the common scale. With a step, those between two steps tie."""
        if self._grid is not None:
            scores = self._grid[np.searchsorted(-self._grid, -scores).clip(max=len(self._grid) - 1)]
        return np.asarray(np.interp(scores, *self.scales[segment]))

    def of_rows(self, rows: LoadedRows) -> Floats:
        """Each row's place on the common scale."""
        scores, places = rows.sample.subject.sign * rows.sample.scores.astype(np.float64), np.empty(len(rows.measure))
        for segment, part in enumerate(positions_by_segment(rows.segments.codes, len(self.tallies))):
            places[part] = self._places(segment, scores[part])
        return places

    @cached_property
    def curve(self) -> Curve:
        """The curve of those places. Without a limit or a step to meet exactly, outlines of the segments are enough."""
        if self.recipe.limits or self._grid is not None:
            return self.rows.curve_of(self.of_rows(self.rows))
        outlines = [(at, each.keeping(each.spread(1024))) for at, each in enumerate(self.tallies) if each]
        places = np.concatenate([self._places(at, each.low) for at, each in outlines])
        distinct, merged = np.unique(-places, return_inverse=True)
        steps = np.hstack([each.steps for _, each in outlines])
        steps = np.array([np.bincount(merged, each) for each in steps]).astype(steps.dtype)
        subject = replace(self.rows.sample.subject, lower_is_positive=False, width="float64")
        return Curve(subject, Tally.of_steps(-distinct, -distinct, steps))

    def are_even(self, levels: Floats) -> Bools:
        """At which of some levels the gap between the segments is small: no more than is typical of them."""
        assert self.recipe.equal is not None
        class_scales, figures = self.rows.class_scales(self.recipe.prevalence), []
        for segment, tally in enumerate(self.tallies):
            if tally and self.is_evened[segment]:
                splits = np.searchsorted(-self._places(segment, tally.low), -levels, "right")
                figures.append(self.recipe.equal(_scaled(tally, class_scales)[splits]))
        gaps = np.ptp(figures, axis=0)
        return np.asarray(gaps <= max(np.median(gaps), SMALL_GAP))

    def policy(self, level: float | None) -> PerSegment:
        """The cut-offs at which each segment reaches a level of the common scale."""
        curve, segments = self.rows.curve, self.rows.segments
        scores = curve.tally.low if self._grid is None else self._grid

        def split(scale: Scale) -> int:
            return 0 if level is None else bisect_right(scores, -level, key=lambda score: -np.interp(score, *scale))

        splits = np.array(list(map(split, self.scales)))
        cutoffs: list[float | None]
        if self._grid is None:
            cutoffs = [cutoff for cutoff, _ in curve.rows(curve.tally, splits)]
        else:
            on_grid = curve.as_decimals(curve.subject.sign * self._grid[splits - 1] + 0.0).tolist()
            cutoffs = [cutoff if flagged else None for cutoff, flagged in zip(on_grid, splits, strict=True)]
        *own, common = cutoffs
        seen = {name: cutoff for name, cutoff, tally in zip(segments.levels, own, self.tallies, strict=True) if tally}
        blank = seen.pop(segments.levels[-1], common)
        assert segments.column is not None
        return PerSegment(segments.column, seen, blank, common)


def _by_risk(rows: LoadedRows, tallies: Sequence[Tally | None]) -> list[Scale]:
    scores, log_odds = smooth_log_odds(effective_tally(rows.curve.outline, rows.efficiency))
    log_odds = log_odds + np.linspace(0, 1e-3, len(scores))  # A slight slope keeps the order where the risk is level.
    outlines = [(at, each.keeping(each.spread(256))) for at, each in enumerate(tallies) if each]
    pooled = np.concatenate([np.interp(each.high / 2 + each.low / 2, scores, log_odds) for _, each in outlines])
    segments = np.concatenate([np.full(len(each), at) for at, each in outlines])
    hits, misses = np.hstack([each.steps[:2] for _, each in outlines]) * rows.efficiency
    found = segment_offsets(pooled, segments, len(tallies), hits, misses)
    return [(scores, found.slope * log_odds + offset) for offset in (*found.offsets, 0)]


def _by_level(tally: Tally, metric: Metric, class_scales: Floats) -> Scale:
    """A step's place is minus the share of the figure's rows that are flagged halfway through it."""
    figures = metric(_scaled(tally, class_scales))
    shares = 1 - figures if metric.name == "specificity" else figures
    moving = np.flatnonzero(np.diff(shares))
    middles = (shares[moving] + shares[moving + 1]) / 2
    levels = np.interp(np.arange(len(tally)), [-1, *moving, len(tally)], [0, *middles, 1])
    return tally.low[::-1].copy(), -levels[::-1]


def _scaled(tally: Tally, class_scales: Floats) -> Confusion:
    tp, fp = tally.sums[:2] * class_scales[:, None]
    return Confusion(tp, fp, tp[-1] - tp, fp[-1] - fp)


def can_be_evened(rows: LoadedRows, tally: Tally | None, metric: Metric) -> bool:
    """Whether a segment has enough cases of a figure, counted as independent and equal rows."""
    if tally is None:
        return False
    cases = sum(successes_and_failures(metric.name, tally.confusion([0])[0]))
    return bool(cases * rows.efficiency >= FEWEST_EVENED - 1e-9)
