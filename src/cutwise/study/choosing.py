"""Choose a cut-off on a curve."""

from collections.abc import Mapping

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.goals import Custom, GoalLike, find_goal, find_limits
from cutwise.core.search import Problem
from cutwise.criterion import Criterion
from cutwise.stats.bootstrap import resampled_splits
from cutwise.stats.inference import Inference, effective_tally, whole_rows
from cutwise.stats.interval import Interval
from cutwise.stats.location import efficiency_of
from cutwise.study.choice import Choice

Bounds = Mapping[str, float] | None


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
        prevalence: Work for a population with this share of positives. A fit's probabilities are restated for it.
        cutoff: Choose nothing, and assess this one.

    >>> from cutwise import roc
    >>> choose(roc([0, 0, 1, 1], [0.1, 0.3, 0.5, 0.8])).cutoff
    0.4
    """
    _require_curve(curve)
    curve = curve.at_prevalence(prevalence)
    limits = find_limits(at_least, at_most)
    if cutoff is None:
        problem = Problem(find_goal("balance" if goal is None else goal), limits, prevalence)
        return Choice.by_criterion(curve, Criterion(problem, confidence, step, smooth))
    if limits or smooth or any(each is not None for each in (goal, confidence, step)):
        raise CutwiseError(
            "A given cut-off leaves nothing to choose, so a goal, limit, confidence, step or smoothing would "
            "have no effect. Leave out one or the other."
        )
    return Choice.given(curve, cutoff, prevalence)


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
    assert interval is not None
    return interval


def bootstrap_cutoffs(
    curve: Curve, goal: GoalLike = "balance", *, resamples: int = 2000, rng: int | np.random.Generator = 0
) -> Floats:
    """The best cut-off in each stratified resample; NaN where it flags nobody.

    Their percentiles cover less well than `cutoff_interval` in small samples. With weights or clusters, the resamples
    have the effective number of rows.
    """
    _require_curve(curve)
    if resamples < 1:
        raise CutwiseError(f"Ask for at least one resample, not {resamples}.")
    problem = Problem(find_goal(goal))
    tally = curve.outline if isinstance(problem.goal, Custom) else curve.tally
    rows = tally
    if not Inference(curve).is_exact:
        rows = whole_rows(effective_tally(tally, efficiency_of(curve, problem, choose(curve, goal).cutoff)))
    return curve.rows(tally, resampled_splits(rows, problem, resamples, np.random.default_rng(rng))).cutoffs


def _require_curve(curve: Curve) -> None:
    if not isinstance(curve, Curve):
        raise CutwiseError(f"Pass a curve, as in choose(roc(labels, scores)), not a {type(curve).__name__}.")
    if not curve.has_both_classes:
        raise CutwiseError("A cut-off can be chosen only on a curve with both classes.")
