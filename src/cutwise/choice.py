"""Choose a cut-off, and say how sure that choice is."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError, UnattainableError
from cutwise.core.goals import Custom, Goal, GoalLike, Limit, Nearest, Payoff, find_goal, find_limits
from cutwise.core.metrics import Confusion
from cutwise.core.search import Problem, preferred
from cutwise.core.table import Table
from cutwise.core.text import Displayed, Grid, amount, exactly, percent
from cutwise.stats.bootstrap import resampled_splits
from cutwise.stats.floors import Guarantee, as_floor, fixed_sequence
from cutwise.stats.holdout import optimism
from cutwise.stats.interval import Interval
from cutwise.stats.location import NearlyAsGood, locate, nearly_as_good
from cutwise.stats.smoothing import smooth_split

Bounds = Mapping[str, float] | None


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
        if self.problem.limits:
            words += f", given {' and '.join(map(str, self.problem.limits))}"
        if self.confidence is not None:
            words += f" with {100 * self.confidence:g}% confidence"
        if self.step is not None:
            words += f", in steps of {exactly(self.step)}"
        return words + ", on a smoothed curve" * self.smooth

    def apply(self, curve: Curve) -> "Choice":
        in_sample, candidates = self.problem, self.grid(curve)
        if self.confidence is not None:
            in_sample, candidates = self._guaranteed(curve, self.confidence, candidates)

        ties = in_sample.solve(curve) if candidates is None else in_sample.solve_among(candidates)
        if not len(ties):
            raise self._unattainable(curve, in_sample, candidates)
        best = preferred(ties.confusion)
        if self.smooth:
            ties, best = _smooth_choice(curve, in_sample, candidates, ties[best : best + 1]), 0
        cutoff, confusion = next(iter(ties[best : best + 1]))
        return Choice(curve, cutoff, confusion, ties, self, in_sample)

    def grid(self, curve: Curve) -> Table | None:
        """With a step, the cut-offs to choose among, from flagging nobody onward."""
        if self.step is None:
            return None
        prevalence = self.problem.prevalence
        grid = curve.table(step=self.step, prevalence=prevalence)[:: -curve.subject.sign]
        return curve.rows(curve.tally, np.array([0]), prevalence).including(grid) if grid.confusion[0].flagged else grid

    def scaled(self, share: float) -> "Criterion":
        """The same for a table with `share` times as many rows, in which a limit on a count is in proportion."""
        limits = tuple(
            replace(each, bound=each.bound * share) if each.metric.scale == "count" else each
            for each in self.problem.limits
        )
        return replace(self, problem=replace(self.problem, limits=limits))

    def _guaranteed(self, curve: Curve, confidence: float, candidates: Table | None) -> tuple[Problem, Table | None]:
        """What has to be true of the sample, and at which cut-offs, for the floors to hold beyond it."""
        guarantee = Guarantee.of(self.problem.limits, confidence)
        if curve.tally.weighted:
            raise CutwiseError("A confidence rests on counting rows, so it does not hold with weights. Drop one.")
        if guarantee.predictive and self.problem.prevalence is not None:
            raise CutwiseError(
                "Precision and NPV can be guaranteed only at the sample's own prevalence. "
                "Put the floors on sensitivity and specificity instead."
            )
        guarantee.require_enough(curve)
        limits = [limit for limit in self.problem.limits if not as_floor(limit)]
        limits += guarantee.raised_floors(curve)
        if guarantee.predictive:
            candidates = guarantee.sift(fixed_sequence(curve) if candidates is None else candidates)
            limits += [replace(each, bound=each.metric(candidates.confusion).min()) for each in guarantee.predictive]
        return replace(self.problem, limits=tuple(limits)), candidates

    def _unattainable(self, curve: Curve, problem: Problem, candidates: Table | None) -> UnattainableError:
        for count, limit in enumerate(problem.limits):
            nearest = Problem(Nearest(limit), problem.limits[:count], problem.prevalence)
            best = nearest.solve(curve) if candidates is None else nearest.solve_among(candidates)
            if not len(best) or not limit.holds(best.confusion)[0]:
                value = limit.metric(best.confusion[0]) if len(best) else None
                needs = f" (which takes {limit.bound:.4g} in these rows)" if limit not in self.problem.limits else ""
                return UnattainableError(
                    f"No cut-off{' on the grid' * (self.step is not None)} meets "
                    f"{' and '.join(map(str, self.problem.limits))}"
                    f"{f' with {100 * self.confidence:g}% confidence' if self.confidence else ''}. "
                    f"The best attainable {limit.metric.name}{' within the other limits' * bool(count)} is "
                    f"{'undefined' if value is None else f'{value:.4g}'}, short of the limit{needs}. Relax it."
                )
        return UnattainableError(f"The goal, {self.description}, is undefined at every cut-off that is allowed.")


def _smooth_choice(curve: Curve, problem: Problem, candidates: Table | None, exact: Table) -> Table:
    cutoffs = [cutoff for cutoff, _ in candidates or exact]
    tally, signed = curve.landmarks(4096, cutoffs), np.array([curve.signed(each) for each in cutoffs])
    split = smooth_split(tally, problem, None if candidates is None else signed)
    if candidates is None:
        return curve.rows(tally, np.array([split]), problem.prevalence)
    same = np.flatnonzero(tally.splits(signed) == split)
    return candidates[same[[len(same) // 2]]]


@dataclass(frozen=True, eq=False, repr=False)
class Choice(Displayed):
    """A cut-off and what it gives. A `cutoff` of None flags nobody.

    `ties` holds every cut-off that is exactly as good. `criterion` is how it was chosen, and `in_sample` what
    that came to on these rows; both are None for a cut-off that was given.
    """

    curve: Curve
    cutoff: float | None
    confusion: Confusion
    ties: Table
    criterion: Criterion | None = None
    in_sample: Problem | None = None

    @property
    def operator(self) -> str:
        return self.curve.subject.operator

    @property
    def goal(self) -> Goal | None:
        return self.criterion.problem.goal if self.criterion else None

    @property
    def limits(self) -> tuple[Limit, ...]:
        return self.criterion.problem.limits if self.criterion else ()

    @property
    def prevalence(self) -> float | None:
        return self.confusion.prevalence

    @property
    def sentence(self) -> str:
        """The answer in words."""
        subject, at = self.curve.subject, self.confusion
        if self.cutoff is None:
            return f"Flag nobody: this misses all {amount(at.positives)} with {subject.outcome}, with no false alarms."
        return (
            f"Flag {subject.flagging(self.cutoff)}: this finds {amount(at.tp)} of the {amount(at.positives)} with "
            f"{subject.outcome} ({percent(at.sensitivity)}), at {amount(at.fp)} false alarm{'s' * (at.fp != 1)} "
            f"among the other {amount(at.negatives)} ({percent(at.fpr)})."
        )

    @cached_property
    def interval(self) -> Interval | None:
        """Where the population's best cut-off lies, with 95% confidence. None if given, or with weights."""
        if self.criterion is None or self.curve.tally.weighted:
            return None
        return locate(self.curve, self.criterion.problem, self.cutoff)

    @cached_property
    def nearly_as_good(self) -> NearlyAsGood | None:
        """The cut-offs from `low` to `high` that do almost as well on these rows, and the `roundest` of them."""
        return nearly_as_good(self.curve, self.in_sample, self.cutoff) if self.in_sample else None

    @cached_property
    def expected(self) -> Confusion | None:
        """The counts to expect on as many new rows, allowing for the cut-off having been chosen on these.

        None for a cut-off that was given, or with a single row of a class.
        """
        criterion, problem = self.criterion, self.in_sample
        if criterion is None or problem is None:
            return None
        if self.cutoff is None:
            return self.confusion
        grid = criterion.grid(self.curve)
        signed = None if grid is None else np.nan_to_num(self.curve.subject.sign * grid.cutoffs, nan=np.inf)
        if (excess := optimism(self.curve.near(self.cutoff)[0], problem, signed, smooth=criterion.smooth)) is None:
            return None
        at = self.confusion
        sizes = np.array([at.positives, at.negatives])
        tp, fp = np.clip([at.tp, at.fp] - (excess / sizes).round(12) * sizes, 0, sizes).tolist()
        return Confusion(tp, fp, at.positives - tp, at.negatives - fp, self.prevalence)

    @property
    def notes(self) -> tuple[str, ...]:
        """The curve's notes, and any on ties or a trivial goal."""
        return (*self.curve.notes, *self._own_notes())

    def _own_notes(self) -> list[str]:
        if self.criterion is None or self.in_sample is None:
            low, high = self.curve.score_range
            if self.cutoff is None or low <= self.cutoff <= high:
                return []
            return [f"The cut-off lies outside the scores, which run from {low:g} to {high:g}."]
        notes = []
        ends = self.curve.tally.confusion(np.array([0, -1]), self.prevalence)
        merit = self.in_sample.merit(ends)
        own = self.in_sample.merit(self.ties.confusion)[:1]
        as_good = merit >= self.in_sample.to_beat(own)
        if as_good.any():
            trivial = " or ".join(np.array(["nobody", "everybody"])[as_good])
            notes.append(
                f"No cut-off meets this goal better than flagging {trivial}, which needs no scores. "
                "Add a limit (--at-least, --at-most), or choose a goal that weighs both kinds of error."
            )
        elif len(self.ties) > 1:
            listing = ", ".join(exactly(cutoff) for cutoff, _ in self.ties[:5]) + ", ..." * (len(self.ties) > 5)
            notes.append(f"{len(self.ties):,} cut-offs tie ({listing}); the chosen one raises the fewest false alarms.")
        if isinstance(self.goal, Payoff) and (rewarded := self.goal.rewarded_errors):
            notes.append(f"With {self.goal.terms}, {rewarded} does better than a right decision. Check the signs.")
        if isinstance(self.goal, Custom) and not self.curve.is_complete:
            notes.append("Your own goal was tried on the outline's points only, so its optimum is approximate.")
        if self.criterion.confidence and (plain := [str(each) for each in self.limits if not as_floor(each)]):
            notes.append(f"The confidence does not extend to {' and '.join(plain)}, which holds in these rows.")
        return notes

    def _display(self) -> tuple[str, Grid]:
        figures, grid = self.confusion._display()
        how = f"Goal: {self.criterion.description}" if self.criterion else "The cut-off was given"
        return "\n".join([self.sentence, f"{how}. It gives {figures}.", *self.notes]), grid


def choose(
    curve: Curve,
    goal: GoalLike | None = None,
    *,
    at_least: Bounds = None,
    at_most: Bounds = None,
    confidence: float | None = None,
    step: float | None = None,
    smooth: bool = False,
    prevalence: float | None = None,
    cutoff: float | None = None,
) -> Choice:
    """The cut-off that best meets a goal, exactly.

    Args:
        curve: From `roc` or `fit`.
        goal: A name ("balance" by default), a `Cost`, a `Value`, or a function of a confusion matrix to maximise.
        at_least: Floors on metrics, such as {"sensitivity": 0.9}.
        at_most: Ceilings, such as {"flagged": 300}.
        confidence: Make floors on sensitivity, specificity, precision and NPV hold in the population.
        step: Choose among the multiples of this.
        smooth: Choose on a smoothed risk curve, which tends to do better on new data.
        prevalence: Work for a population with this share of positives.
        cutoff: Choose nothing, and assess this one.

    >>> from cutwise import roc
    >>> choose(roc([0, 0, 1, 1], [0.1, 0.3, 0.5, 0.8])).cutoff
    0.4
    """
    _require_curve(curve)
    limits = find_limits(at_least, at_most)
    if cutoff is None:
        problem = Problem(find_goal("balance" if goal is None else goal), limits, prevalence)
        return Criterion(problem, confidence, step, smooth).apply(curve)
    if limits or smooth or any(each is not None for each in (goal, confidence, step)):
        raise CutwiseError(
            "A given cut-off leaves nothing to choose, so a goal, limit, confidence, step or smoothing would "
            "have no effect. Leave out one or the other."
        )
    table = curve.table([cutoff], prevalence=prevalence)
    return Choice(curve, float(cutoff), table.confusion[0], table)


def cutoff_interval(
    curve: Curve,
    goal: GoalLike = "balance",
    *,
    at_least: Bounds = None,
    at_most: Bounds = None,
    prevalence: float | None = None,
) -> Interval:
    """The best cut-off, with a 95% interval for the population's. The value is NaN if it flags nobody."""
    interval = choose(curve, goal, at_least=at_least, at_most=at_most, prevalence=prevalence).interval
    if interval is None:
        raise CutwiseError("The interval for a cut-off rests on counting rows, so it does not hold with weights.")
    return interval


def bootstrap_cutoffs(
    curve: Curve, goal: GoalLike = "balance", *, resamples: int = 2000, rng: int | np.random.Generator = 0
) -> Floats:
    """The best cut-off in each stratified resample; NaN where it flags nobody.

    Their percentiles cover less well than `cutoff_interval` in small samples.
    """
    _require_curve(curve)
    if curve.tally.weighted:
        raise CutwiseError("The bootstrap resamples rows, so it does not hold with weights.")
    if resamples < 1:
        raise CutwiseError(f"Ask for at least one resample, not {resamples}.")
    problem = Problem(find_goal(goal))
    tally = curve.outline if isinstance(problem.goal, Custom) else curve.tally
    return curve.rows(tally, resampled_splits(tally, problem, resamples, np.random.default_rng(rng))).cutoffs


def _require_curve(curve: Curve) -> None:
    if not isinstance(curve, Curve):
        raise CutwiseError(f"Pass a curve, as in choose(roc(labels, scores)), not a {type(curve).__name__}.")
    if not curve.has_both_classes:
        raise CutwiseError("A cut-off can be chosen only on a curve with both classes.")
