"""Choose a cut-off on a curve."""

from collections.abc import Sequence
from typing import Any, TypedDict, Unpack, overload

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.goals import Custom, GoalLike, find_goal
from cutwise.core.search import Problem
from cutwise.data.each import Curves
from cutwise.data.experiment import ExperimentCurve
from cutwise.stats.bootstrap import resampled_splits
from cutwise.stats.inference import Inference, effective_tally, whole_rows
from cutwise.stats.interval import Interval
from cutwise.stats.location import efficiency_of
from cutwise.study.choice import Choice
from cutwise.study.many_labels import Choices
from cutwise.study.recipe import Bounds, Recipe
from cutwise.study.rows import Rows
from cutwise.study.uplift.choice import UpliftChoice


class Options(TypedDict, total=False):
    """The keyword arguments of `choose`."""

    at_least: Bounds
    at_most: Bounds
    confidence: float | None
    step: float | None
    smooth: bool
    prevalence: float | None
    cutoff: float | str | Sequence[float | str] | None
    rule_out: Bounds
    rule_in: Bounds
    per: str | None
    equal: str | None
    data: Any


@overload
def choose(curve: ExperimentCurve, goal: GoalLike | None = None, **options: Unpack[Options]) -> UpliftChoice: ...  # type: ignore[overload-overlap]
@overload
def choose(curve: Curve, goal: GoalLike | None = None, **options: Unpack[Options]) -> Choice: ...
@overload
def choose(curve: Curves, goal: GoalLike | None = None, **options: Unpack[Options]) -> Choices: ...
def choose(
    curve: Curve | Curves,
    goal: GoalLike | None = None,
    *,
    at_least: Bounds = None,
    at_most: Bounds = None,
    confidence: float | None = None,
    step: float | None = None,
    smooth: bool = False,
    prevalence: float | None = None,
    cutoff: float | str | Sequence[float | str] | None = None,
    rule_out: Bounds = None,
    rule_in: Bounds = None,
    per: str | None = None,
    equal: str | None = None,
    data: Any = None,
) -> Choice | Choices | UpliftChoice:
    """The rule that best meets a goal, as a `Choice`. The curves of `roc_each` give `Choices`, one for each label.

    The curve of an experiment, which `roc` and `fit` make with `treated`, gives an `UpliftChoice`. Its goal is a value
    for the outcome and the action, as in Value(outcome=10, action=-0.15).

    Args:
        curve: From `roc`, `fit` or `roc_each`.
        goal: A name ("balance" by default), a `Cost`, a `Value`, or a function of a confusion matrix to maximise.
        at_least: Minimums for metrics, such as {"sensitivity": 0.9}.
        at_most: Maximums, such as {"flagged": 300}.
        confidence: Make the minimums of sensitivity, specificity, precision and NPV hold in the population.
        step: Choose among the multiples of this.
        smooth: Choose on a smoothed risk curve, which tends to do better on new data.
        prevalence: Restate the figures, and a fit's probabilities, for a population with this share of positives.
        cutoff: A cut-off of your own to assess, or two with a grey zone. A `Cost` or `Value` adds the money.
        rule_out: With `rule_in`, choose a grey zone. The minimum for ruling out, such as {"sensitivity": 0.95}.
        rule_in: The minimum for ruling in, such as {"specificity": 0.95}.
        per: The column of segments, each of which gets a cut-off.
        equal: With `per`, the figure to make even: "sensitivity", "specificity" or "flag_rate".
        data: The table of a curve from `roc`, where `per` or the amounts name columns.

    >>> from cutwise import roc
    >>> choose(roc([0, 0, 1, 1], [0.1, 0.3, 0.5, 0.8])).cutoff
    0.4
    """
    recipe = Recipe.of(
        goal,
        at_least=at_least,
        at_most=at_most,
        cutoff=cutoff,
        rule_out=rule_out,
        rule_in=rule_in,
        per=per,
        equal=equal,
        prevalence=prevalence,
        confidence=confidence,
        step=step,
        smooth=smooth,
    )
    if isinstance(curve, Curves):
        return Choices.of(recipe, curve, data)
    _require_curve(curve)
    return choice_of(recipe, Rows(curve, data))


def choice_of(recipe: Recipe, rows: Rows) -> Choice | UpliftChoice:
    """The choice that a recipe makes of some rows, which may be an experiment's."""
    is_an_experiment = recipe.is_of_an_action or rows.curve.subject.treated is not None
    return UpliftChoice.of(recipe, rows) if is_an_experiment else Choice.of(recipe, rows)


def cutoff_interval(
    curve: Curve,
    goal: GoalLike = "balance",
    *,
    at_least: Bounds = None,
    at_most: Bounds = None,
    prevalence: float | None = None,
) -> Interval:
    """The best cut-off, with a 95% interval for the population's. The value is NaN if it flags nobody."""
    interval: Interval | None = choose(curve, goal, at_least=at_least, at_most=at_most, prevalence=prevalence).interval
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
    if not curve.has_both_classes and curve.subject.treated is None:
        raise CutwiseError("A cut-off can be chosen only on a curve with both classes.")
