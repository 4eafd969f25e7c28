"""What makes one cut-off better than another, and the limits that it has to meet."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from cutwise.core.arithmetic import check_size, columns_in
from cutwise.core.arrays import Bools, Floats
from cutwise.core.errors import CutwiseError
from cutwise.core.metrics import Confusion, Formula, Metric, Number, find_metric, like
from cutwise.core.text import exactly
from cutwise.core.wording.options import either, option

ROUNDING = 1e-12
"""Relative differences below this may be rounding error."""


class Goal(ABC):
    """A metric to make as good as it can be. Methods take arrays of counts."""

    @property
    @abstractmethod
    def metric(self) -> Metric: ...

    @property
    def name(self) -> str:
        return self.metric.name

    @property
    def description(self) -> str:
        return f"the {'highest' if self.metric.better == 'higher' else 'lowest'} {self.metric.title}"

    def merit(self, at: Confusion) -> Number:
        """The metric, signed so that more is better."""
        return self.metric(at) if self.metric.better == "higher" else -self.metric(at)

    def ceiling(self, start: Confusion, end: Confusion) -> Floats:
        """A merit that no cut-off between `start` and `end` exceeds; NaN if none is known."""
        merit: Floats = self.merit(corners(start, end)).max(axis=0)
        return merit

    def stakes(self, at: Confusion) -> tuple[Floats, Floats]:
        """The merit gained by flagging one more positive, and that lost by flagging one more negative."""
        gain, change = slopes(self.merit, at)
        return gain, -change


@dataclass(frozen=True)
class Best(Goal):
    """The best value of a metric that improves with true positives and worsens with false ones."""

    of: Metric

    @property
    def metric(self) -> Metric:
        return self.of

    def ceiling(self, start: Confusion, end: Confusion) -> Floats:
        merit: Floats = self.merit(Confusion(end.tp, start.fp, end.fn, start.tn, start.prevalence))
        return merit


@dataclass(frozen=True)
class Crossing(Goal):
    """The cut-off at which a gap, which widens as more rows are flagged, is nearest to zero."""

    called: str
    where: str
    gap: Formula

    @property
    def metric(self) -> Metric:
        meaning = f"The distance from the point where {self.where}."
        return Metric(self.called, "gap", meaning, lambda at: abs(self.gap(at)), "lower", "share")

    @property
    def description(self) -> str:
        return self.where

    def ceiling(self, start: Confusion, end: Confusion) -> Floats:
        merit: Floats = np.minimum(np.minimum(-self.gap(start.population), self.gap(end.population)), 0)
        return merit


def _sensitivity_less_specificity(at: Confusion) -> Number:
    return at.sensitivity - at.specificity


def _flagged_less_positives(at: Confusion) -> Number:
    return (at.fp - at.fn) / at.total


CROSSINGS = {
    "balance": Crossing("balance", "sensitivity meets specificity", _sensitivity_less_specificity),
    "prevalence": Crossing("prevalence", "as many are flagged as are positive", _flagged_less_positives),
}


@dataclass(frozen=True, kw_only=True)
class Payoff(Goal):
    """An amount for each row, by its outcome: a number, or arithmetic on columns.

    With `review`, a row can also be sent to a review that costs so much and decides it rightly. For an experiment,
    give instead the amount of each positive `outcome` and that of each `action`.
    """

    tp: Any = 0
    fp: Any = 0
    fn: Any = 0
    tn: Any = 0
    review: Any = None
    outcome: Any = 0
    action: Any = 0

    def __post_init__(self) -> None:
        for outcome, each in vars(self).items():
            is_number = isinstance(each, Real) and math.isfinite(each)
            if not (is_number or (isinstance(each, str) and columns_in(each)) or (outcome, each) == ("review", None)):
                raise CutwiseError(f"The amount for {outcome} must be a finite number or name a column, not {each!r}.")
            check_size(each or 0)
        if self.is_of_an_action and (not self.outcome or self.amounts.keys() - {"outcome", "action"}):
            raise CutwiseError(
                f"An experiment takes one amount for outcome and one for action, and no others, unlike {self.terms}. "
                "For example, outcome=10,action=-0.15 says that a purchase earns 10 and a promotion costs 0.15."
            )
        if self.tp == self.fn and self.fp == self.tn and not self.is_of_an_action:
            raise CutwiseError(f"With these amounts ({self.terms or 'all 0'}) every cut-off comes out the same.")

    @property
    def is_of_an_action(self) -> bool:
        return bool(self.outcome or self.action)

    @property
    def amounts(self) -> dict[str, Any]:
        """Those that are not zero."""
        return {outcome: each for outcome, each in vars(self).items() if each}

    @property
    def columns(self) -> list[str]:
        """Those that the amounts name."""
        return list(dict.fromkeys(name for each in self.amounts.values() for name in columns_in(each)))

    @property
    def is_plain(self) -> bool:
        """Whether the four counts are enough to work out the total."""
        return self.review is None and not any(isinstance(each, str) for each in vars(self).values())

    @property
    def terms(self) -> str:
        amounts = self.amounts.items()
        return ", ".join(f"{outcome}={each if isinstance(each, str) else exactly(each)}" for outcome, each in amounts)

    @property
    def description(self) -> str:
        return f"{super().description} with {self.terms}"

    @property
    def rewarded_errors(self) -> str:
        """The kinds of error, in words, that these amounts prefer to the right decision."""
        sign = 1 if self.metric.better == "higher" else -1
        gains = {"a false alarm": self.fp - self.tn, "a miss": self.fn - self.tp}
        return " or ".join(error for error, gain in gains.items() if sign * gain > 0)

    def total(self, at: Confusion) -> Number:
        if self.is_of_an_action:
            raise CutwiseError(
                f"The amounts {self.terms} are only for choose on an experiment, with {option('treated')}."
            )
        if not self.is_plain:
            raise CutwiseError("Amounts from columns, and reviews, are only for choose on one curve or on a fit.")
        return sum(like(each, at.tp) * getattr(at, outcome) for outcome, each in self.amounts.items())


@dataclass(frozen=True, kw_only=True)
class Cost(Payoff):
    """The lowest total cost: Cost(fp=1, fn=5) says that a miss is as bad as five false alarms."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(each < 0 for each in self.amounts.values() if not isinstance(each, str)):
            other = either(python="Value", command="--value")
            raise CutwiseError(f"Costs cannot be negative ({self.terms}). For gains and losses use {other}.")

    @property
    def metric(self) -> Metric:
        return Metric("cost", "cost", "The total cost of the outcomes.", self.total, "lower", "count")


@dataclass(frozen=True, kw_only=True)
class Value(Payoff):
    """The highest total value, or profit: gains are positive and losses negative, as in Value(tp=174, fp=-60)."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.review, str | None) and self.review > 0:
            raise CutwiseError(f"Among values a loss is negative, so write review=-{exactly(float(self.review))}.")

    @property
    def metric(self) -> Metric:
        return Metric("value", "value", "The gains less the losses.", self.total, "higher", "count")


@dataclass(frozen=True)
class Custom(Goal):
    """The highest value of the user's own function of a confusion matrix."""

    function: Formula

    @property
    def metric(self) -> Metric:
        name = getattr(self.function, "__name__", "custom").replace("<lambda>", "custom")
        return Metric(name, f"{name} score", "Your own function.", self._values, "higher", "ratio")

    def _values(self, at: Confusion) -> Floats:
        try:
            return np.asarray(self.function(at), np.float64).reshape(at.tp.shape)
        except (TypeError, ValueError):
            # A function with `if` or `min` in it takes one cut-off at a time.
            return np.array([self._value(at[index]) for index in np.ndindex(at.tp.shape)]).reshape(at.tp.shape)

    def _value(self, at: Confusion) -> float:
        try:
            value = self.function(at)
            return math.nan if value is None else float(value)
        except ZeroDivisionError:
            return math.nan
        except TypeError as error:
            if None in at.to_dict().values():
                return math.nan
            raise CutwiseError(
                f"A goal function takes one confusion matrix and returns a number, as in "
                f"`lambda at: at.tp - 2 * at.fp`. This one failed: {error}"
            ) from error

    def ceiling(self, start: Confusion, end: Confusion) -> Floats:
        return np.full(start.tp.shape, np.nan)


GoalLike: TypeAlias = str | Goal | Callable[[Confusion], Any]


def find_goal(goal: GoalLike) -> Goal:
    if isinstance(goal, Goal):
        return goal
    if callable(goal):
        return Custom(goal)
    if crossing := CROSSINGS.get(str(goal).strip().casefold()):
        return crossing
    metric = find_metric(goal, "goal", tuple(CROSSINGS))
    if metric.better is None:
        raise CutwiseError(f"{metric.name} has no better direction, so it can be a limit but not a goal.")
    return Best(metric)


def corners(start: Confusion, end: Confusion) -> Confusion:
    """The box in which the curve runs from `start` to `end`. Every metric has its extremes at the corners."""
    pairs = [(positives, negatives) for positives in (start, end) for negatives in (start, end)]
    tp, fp, fn, tn = (np.stack(each) for each in zip(*((p.tp, n.fp, p.fn, n.tn) for p, n in pairs), strict=True))
    return Confusion(tp, fp, fn, tn, start.prevalence)


def slopes(formula: Formula, at: Confusion) -> tuple[Floats, Floats]:
    """How much a formula changes for one more true positive, and for one more false positive."""
    positives, negatives = at.positives, at.negatives
    tp, fp = np.clip(at.tp, 0.5, positives - 0.5), np.clip(at.fp, 0.5, negatives - 0.5)

    def value(tp: Floats, fp: Floats) -> Floats:
        return np.asarray(formula(Confusion(tp, fp, positives - tp, negatives - fp, at.prevalence).population))

    return 2 * (value(tp + 0.25, fp) - value(tp - 0.25, fp)), 2 * (value(tp, fp + 0.25) - value(tp, fp - 0.25))


@dataclass(frozen=True)
class Limit:
    """A floor under a metric or a ceiling over it.

    A rule cannot flag a row that has no score, so a limit counts such rows as not flagged. There are `unscored` of them
    for each positive, and for each negative, that has a score.
    """

    metric: Metric
    bound: float
    is_floor: bool
    unscored: tuple[float, float] = field(default=(0, 0), compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.bound, Real) or not math.isfinite(self.bound):
            raise CutwiseError(f"The limit on {self.metric.name} must be a finite number, not {self.bound!r}.")
        if self.metric.scale == "share" and not 0 <= self.bound <= 1:
            raise CutwiseError(f"{self.metric.name} runs from 0 to 1, so {self} cannot be meant. Write 90% as 0.9.")

    def __str__(self) -> str:
        return f"{self.metric.name} {'>=' if self.is_floor else '<='} {exactly(self.bound)}"

    def figure(self, at: Confusion) -> Number:
        """The metric over all rows, with a score or not."""
        positives, negatives = self.unscored
        if positives or negatives:
            at = replace(at, fn=at.fn + positives * at.positives, tn=at.tn + negatives * at.negatives)
        return self.metric(at)

    def margin(self, at: Confusion) -> Number:
        """How far inside the limit the metric is."""
        return (self.figure(at) - self.bound) * (1 if self.is_floor else -1)

    def holds(self, at: Confusion) -> Bools:
        met: Bools = self.margin(at) >= -ROUNDING * abs(self.bound)
        return met

    def may_hold(self, start: Confusion, end: Confusion) -> Bools:
        box = corners(start, end)
        possible: Bools = (self.holds(box) | np.isnan(self.metric(box))).any(axis=0)
        return possible


def find_limits(at_least: Mapping[str, float] | None, at_most: Mapping[str, float] | None) -> tuple[Limit, ...]:
    for bounds in (at_least, at_most):
        if bounds is not None and not isinstance(bounds, Mapping):
            raise CutwiseError(f"Limits are a mapping such as {{'sensitivity': 0.9}}, not {bounds!r}.")
    return tuple(
        Limit(find_metric(name), bound, is_floor)
        for bounds, is_floor in ((at_least, True), (at_most, False))
        for name, bound in (bounds or {}).items()
    )


@dataclass(frozen=True)
class Nearest(Goal):
    """As near to meeting a limit as any cut-off gets."""

    limit: Limit

    @property
    def metric(self) -> Metric:
        return replace(self.limit.metric, better="higher" if self.limit.is_floor else "lower")
