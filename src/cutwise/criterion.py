"""How a cut-off is to be chosen, and the search for it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cutwise.core.arrays import Bools, Floats
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError, UnattainableError
from cutwise.core.goals import Limit, Nearest
from cutwise.core.metrics import Confusion
from cutwise.core.search import Problem, preferred
from cutwise.core.table import Table
from cutwise.core.text import counted, exactly
from cutwise.stats.floors import Guarantee, as_floor, fixed_sequence
from cutwise.stats.smoothing import smooth_split


@dataclass(frozen=True, eq=False)
class Solution:
    """The cut-off that meets a criterion, and every one that `ties` with it.

    `in_sample` is what the criterion came to on these rows: with a confidence, its floors are raised.
    """

    cutoff: float | None
    confusion: Confusion
    ties: Table
    in_sample: Problem


@dataclass(frozen=True)
class Criterion:
    """How a cut-off is to be chosen."""

    problem: Problem
    confidence: float | None = None
    step: float | None = None
    smooth: bool = False

    @property
    def description(self) -> str:
        words = self.problem.goal.description
        confidence = "" if self.confidence is None else f" with {100 * self.confidence:g}% confidence"
        guaranteed = [str(each) for each in self.problem.limits if confidence and as_floor(each)]
        limits = [" and ".join(guaranteed) + confidence] if guaranteed else []
        limits += [str(each) for each in self.problem.limits if str(each) not in guaranteed]
        if limits:
            words += f", given {' and '.join(limits)}"
        if self.step is not None:
            words += f", in steps of {exactly(self.step)}"
        return f"{words}, on a smoothed curve" if self.smooth else words

    def solve(self, curve: Curve, among: Table | None = None) -> Solution:
        """The best of all the curve's cut-offs, or the best `among` some."""
        in_sample, candidates = self._in_sample(curve, self.grid(curve) if among is None else among)
        ties = in_sample.solve(curve) if candidates is None else in_sample.solve_among(candidates)
        if not len(ties):
            raise self._unattainable(curve, in_sample, candidates)
        best = preferred(ties.confusion)
        if self.smooth:
            ties, best = _smooth_choice(curve, in_sample, candidates, ties[best : best + 1]), 0
        cutoff, confusion = next(iter(ties[best : best + 1]))
        return Solution(cutoff, confusion, ties, in_sample)

    def solve_on_ranking(
        self, curve: Curve, held_out: Curve | None, suits: Callable[[Floats], Bools] | None = None
    ) -> float | None:
        """The best cut-off on a ranking that was learned from the rows, among any that `suits` marks.

        Such a ranking flatters its own rows, so a guarantee is tested on the `held_out` curve.
        """
        if held_out is None and suits is None:
            return self.solve(curve).cutoff
        table = curve.rows(curve.landmarks(4096), prevalence=self.problem.prevalence)
        allowed = self.allowed(curve, table.cutoffs, held_out)
        if not allowed.any():
            self.solve(held_out or curve)  # This names the limit that cannot be met.
            raise UnattainableError(f"No rule of this kind meets the goal, {self.description}. Relax a limit.")
        if suits and (suitable := allowed & suits(curve.signed_or_nobody(table.cutoffs))).any():
            allowed = suitable
        return replace(self, confidence=None).solve(curve, table[allowed]).cutoff

    def allowed(self, curve: Curve, cutoffs: Floats, held_out: Curve | None = None) -> Bools:
        """Which of some cut-offs, in order of the rows that they flag, meet the limits. NaN flags nobody."""

        def table(curve: Curve) -> Table:
            tally = curve.tally if curve.is_complete else curve.split_at(signed)
            return Table(curve.subject, cutoffs, tally.confusion(tally.splits(signed), self.problem.prevalence))

        if not self.problem.limits:
            return np.ones(len(cutoffs), bool)
        signed = curve.signed_or_nobody(cutoffs)
        allowed = replace(self, confidence=None)._in_sample(curve, None)[0].allows(table(curve).confusion)
        if self.confidence is None:
            return allowed
        tested, places = table(held_out or curve), np.arange(len(cutoffs))
        if any(floor.metric.name in ("precision", "npv") for floor in filter(None, map(as_floor, self.problem.limits))):
            sequence, at = fixed_sequence(held_out or curve).confusion, tested.confusion
            places = np.unique(np.searchsorted(at.tp + at.fp, sequence.tp + sequence.fp).clip(max=len(cutoffs) - 1))
        floors = replace(self.problem, limits=tuple(filter(as_floor, self.problem.limits)))
        in_sample, shown = replace(self, problem=floors)._in_sample(held_out or curve, tested[places])
        assert shown is not None
        is_shown = np.isin(signed, curve.signed_or_nobody(shown.cutoffs))
        return np.asarray(allowed & is_shown & in_sample.allows(tested.confusion))

    def _in_sample(self, curve: Curve, candidates: Table | None) -> tuple[Problem, Table | None]:
        """The problem as the curve's own counts must solve it, and the cut-offs that are left to choose among."""
        problem = self.problem
        if self.confidence is not None:
            problem, candidates = self._guaranteed(curve, self.confidence, candidates)
        if problem.limits and any(unscored := curve.unscored):
            problem = replace(problem, limits=tuple(replace(each, unscored=unscored) for each in problem.limits))
        return problem, candidates

    def grid(self, curve: Curve) -> Table | None:
        """With a step, the cut-offs to choose among, from flagging nobody onward."""
        if self.step is None:
            return None
        prevalence = self.problem.prevalence
        grid = curve.table(step=self.step, prevalence=prevalence)[:: -curve.subject.sign]
        return curve.rows(curve.tally, np.array([0]), prevalence).including(grid) if grid.confusion[0].flagged else grid

    def scaled(self, share: float) -> "Criterion":
        return replace(self, problem=self.problem.scaled(share))

    def _guaranteed(self, curve: Curve, confidence: float, candidates: Table | None) -> tuple[Problem, Table | None]:
        """What has to be true of the sample, and at which cut-offs, for the floors to hold beyond it."""
        every = curve.with_unscored_last()
        guarantee = Guarantee.of(self.problem.limits, confidence, every)
        if guarantee.predictive and self.problem.prevalence is not None:
            raise CutwiseError(
                "Precision and NPV can be guaranteed only at the sample's own prevalence. "
                "Put the minimums on sensitivity and specificity instead."
            )
        guarantee.require_enough(every)
        limits = [limit for limit in self.problem.limits if not as_floor(limit)]
        limits += guarantee.raised_floors(every)
        if guarantee.predictive:
            candidates = fixed_sequence(curve) if candidates is None else candidates
            at = curve.with_unscored(candidates.confusion)
            shown = guarantee.sift(replace(candidates, confusion=at))
            candidates = candidates[shown]
            limits += [replace(each, bound=each.metric(at[shown]).min()) for each in guarantee.predictive]
        return replace(self.problem, limits=tuple(limits)), candidates

    def _unattainable(self, curve: Curve, problem: Problem, candidates: Table | None) -> UnattainableError:
        for count, limit in enumerate(problem.limits):
            nearest = Problem(Nearest(limit), problem.limits[:count], problem.prevalence)
            best = nearest.solve(curve) if candidates is None else nearest.solve_among(candidates)
            if not len(best) or not limit.holds(best.confusion)[0]:
                return self._short_of(
                    limit, limit.figure(best.confusion[0]) if len(best) else None, curve, is_first=not count
                )
        return UnattainableError(f"The goal, {self.description}, is undefined at every cut-off that is allowed.")

    def _short_of(self, limit: Limit, best: float | None, curve: Curve, *, is_first: bool) -> UnattainableError:
        among = "" if self.step is None else " on the grid"
        limits = " and ".join(map(str, self.problem.limits))
        if self.confidence:
            limits += f" with {100 * self.confidence:g}% confidence"
        within = "" if is_first else " within the other limits"
        attained = "undefined" if best is None else f"{best:.4g}"
        needs = "" if limit in self.problem.limits else f" (which takes {limit.bound:.4g} in these rows)"
        advice, missed = "Relax it.", curve.subject.left_out.positives
        if limit.unscored[0] and limit.metric.name in ("sensitivity", "fnr", "npv"):
            advice = f"The rule cannot find the {counted(missed, 'positive')} without a score. Score those rows."
        return UnattainableError(
            f"No cut-off{among} meets {limits}. The best attainable {limit.metric.name}{within} is {attained}, "
            f"short of the limit{needs}. {advice}"
        )


def _smooth_choice(curve: Curve, problem: Problem, candidates: Table | None, exact: Table) -> Table:
    cutoffs = [cutoff for cutoff, _ in candidates or exact]
    tally, signed = curve.landmarks(4096, cutoffs), np.array([curve.signed(each) for each in cutoffs])
    split = smooth_split(tally, problem, None if candidates is None else signed)
    if candidates is None:
        return curve.rows(tally, np.array([split]), problem.prevalence)
    same = np.flatnonzero(tally.splits(signed) == split)
    return candidates[same[[len(same) // 2]]]
