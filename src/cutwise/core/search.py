"""Find a goal's exact optima while looking at few points: only steps that could hold one are opened."""

from dataclasses import dataclass, replace

import numpy as np

from cutwise.core.arrays import Bools, Floats, Ints
from cutwise.core.curve import Curve
from cutwise.core.goals import ROUNDING, Custom, Goal, Limit
from cutwise.core.metrics import Confusion
from cutwise.core.table import Table
from cutwise.core.tally import Tally

MOST_EXACT_COMPARISONS = 2000
LONGEST_PLATEAU = 100_000


@dataclass(frozen=True)
class Problem:
    """A goal under limits, in a population with the sample's prevalence or the one given."""

    goal: Goal
    limits: tuple[Limit, ...] = ()
    prevalence: float | None = None

    def scaled(self, share: float) -> "Problem":
        """The same for `share` times as many rows, in which a limit on a count is in proportion."""
        limits = (
            replace(each, bound=each.bound * share) if each.metric.scale == "count" else each for each in self.limits
        )
        return replace(self, limits=tuple(limits))

    def allows(self, at: Confusion) -> Bools:
        allowed = np.ones(at.tp.shape, bool)
        for limit in self.limits:
            allowed &= limit.holds(at)
        return allowed

    def merit(self, at: Confusion) -> Floats:
        """The goal's merit; NaN where it is undefined or a limit is broken."""
        merit: Floats = np.asarray(self.goal.merit(at), np.float64)
        return np.where(self.allows(at), merit, np.nan) if self.limits else merit

    def may_reach(self, start: Confusion, end: Confusion, merit: float | Floats) -> Bools:
        """Whether a cut-off between `start` and `end` could meet the limits and have this much merit."""
        possible = ~(self.goal.ceiling(start, end) < merit)
        for limit in self.limits:
            possible &= limit.may_hold(start, end)
        return possible

    def to_beat(self, merit: Floats) -> float:
        """The least merit that may equal the best but for rounding."""
        best = float(np.fmax.reduce(merit, initial=-np.inf))
        if np.isinf(best):
            return best
        return best - ROUNDING * max(abs(best), self.unit(merit))

    def unit(self, merit: Floats) -> float:
        """The size of the terms that a merit is summed from, and so of its rounding error near zero."""
        if self.goal.metric.scale == "count":
            return float(np.abs(merit[np.isfinite(merit)]).max(initial=0))
        return float(not isinstance(self.goal, Custom))

    def optima(self, at: Confusion) -> Ints:
        """Which of these points are best. Whole counts that come out close are compared as fractions."""
        merit = self.merit(at)
        close = np.flatnonzero(merit >= self.to_beat(merit))
        rational = at.tp.dtype.kind == "i" and not isinstance(self.goal, Custom)
        if rational and 1 < len(close) <= MOST_EXACT_COMPARISONS and np.isfinite(merit[close]).all():
            exact = self.goal.merit(at[close].exact())
            return np.asarray(close[exact == exact.max()])
        return close

    def promising(self, tally: Tally) -> Bools:
        at = tally.confusion(prevalence=self.prevalence)
        merit = self.merit(at)
        to_beat = self.to_beat(merit)
        steps = self.may_reach(at[:-1], at[1:], to_beat)
        # Inside a run of one class between two optima, all points tie and one of those two improves on them.
        plateau = (merit[:-1] >= to_beat) & (merit[1:] >= to_beat) & (tally.steps[:2] == 0).any(axis=0)
        if not isinstance(self.goal, Custom) and tally.steps[:2, plateau].sum() > LONGEST_PLATEAU:
            steps &= ~plateau
        return steps

    def solve(self, curve: Curve) -> Table:
        """Every optimum, from the one that flags the fewest rows. Empty if no cut-off meets the limits."""
        unbounded = isinstance(self.goal, Custom) and not curve.is_complete
        tally = curve.outline if unbounded else curve.zoomed(self.promising)
        return curve.rows(tally, self.optima(tally.confusion(prevalence=self.prevalence)), self.prevalence)

    def solve_among(self, candidates: Table) -> Table:
        """The same among given cut-offs, in order of the rows that they flag."""
        return candidates[self.optima(candidates.confusion)]


def preferred(optima: Confusion) -> int:
    """Of tied optima in order, the one that flags the fewest rows and that no other improves on."""
    last = np.flatnonzero(optima.fp == optima.fp[0])[-1]
    same = np.flatnonzero((optima.fp == optima.fp[last]) & (optima.tp == optima.tp[last]))
    return int(same[len(same) // 2])
