"""What the user asked for, kept so that it can be solved again on other rows."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from cutwise.core.errors import CutwiseError
from cutwise.core.goals import Crossing, Custom, Goal, GoalLike, Limit, Payoff, find_goal, find_limits
from cutwise.core.metrics import METRICS, MISSES, REVIEWS, Metric, find_metric
from cutwise.core.search import Problem
from cutwise.core.text import exactly
from cutwise.core.wording.options import either, option
from cutwise.criterion import Criterion
from cutwise.rule.outcome import Outcome
from cutwise.stats.floors import as_floor, require_a_floor

Bounds: TypeAlias = Mapping[str, float] | None
SIDES = {"rule_out": ("sensitivity", "npv"), "rule_in": ("specificity", "precision")}
"""The figures that can have a minimum on each side of a grey zone."""
MICRO_F1 = "micro_f1"
EVENED = ("sensitivity", "specificity", "flag_rate")


@dataclass(frozen=True)
class Recipe:
    """A `criterion` with the goal and every limit, and the kind of rule that is to meet it.

    Attributes:
        given: The one or two cut-offs, if nothing is to be chosen.
        sides: The minimums that place the two ends of a grey zone. They are among the criterion's limits too.
        per: The column whose segments each get a cut-off.
        equal: The figure to make even across those segments.
        one_cutoff: Whether to choose one cut-off for all rows, although they have their own amounts.
        pools_labels: Whether the goal is the F1 of many labels' counts together.
    """

    criterion: Criterion
    given: tuple[float | str | None, ...] = ()
    sides: tuple[Limit, ...] = ()
    per: str | None = None
    equal: Metric | None = None
    one_cutoff: bool = False
    pools_labels: bool = False

    @classmethod
    def of(
        cls,
        goal: GoalLike | None,
        *,
        at_least: Bounds = None,
        at_most: Bounds = None,
        cutoff: Any = None,
        rule_out: Bounds = None,
        rule_in: Bounds = None,
        per: str | None = None,
        equal: str | None = None,
        prevalence: float | None = None,
        **manner: Any,
    ) -> "Recipe":
        """From the arguments of `choose`. Options that contradict each other are refused."""
        pools_labels = goal == MICRO_F1
        goal = None if goal is None else find_goal("f1" if pools_labels else goal)
        has_priced_reviews = isinstance(goal, Payoff) and goal.review is not None
        sides = _sides({"rule_out": rule_out, "rule_in": rule_in}, needs_both=not has_priced_reviews)
        problem = Problem(goal or find_goal("balance"), (*sides, *find_limits(at_least, at_most)), prevalence)
        given = () if cutoff is None else tuple(cutoff) if np.ndim(cutoff) else (cutoff,)
        recipe = cls(Criterion(problem, **manner), given, sides, per, _evened(equal, per), pools_labels=pools_labels)
        if cutoff is not None:
            recipe._refuse_beside_given(goal)
        recipe._refuse_contradictions()
        return recipe

    def _refuse_beside_given(self, goal: Goal | None) -> None:
        criterion, payoff = self.criterion, self.payoff
        if len(self.given) not in (1, 2):
            raise CutwiseError(f"Give one cut-off, or two for a grey zone, not {len(self.given)}.")
        if criterion != Criterion(replace(criterion.problem, limits=())) or self.per or (goal and not payoff):
            raise CutwiseError(
                "A given cut-off leaves nothing to choose, so a goal, limit, confidence, step, smoothing or cut-off "
                "for each segment would have no effect. Leave out one or the other."
            )
        if payoff and (len(self.given) == 1) == (payoff.review is not None):
            raise CutwiseError("Two cut-offs need the amount for a review, as in review=2, and one cut-off has none.")

    def require_an_action(self, treated: str | None) -> None:
        """Refuse a recipe that does not suit an experiment, or its amounts without one."""
        if treated is None:
            raise CutwiseError(
                f"Amounts for outcome and action need an experiment. Name the column that says who was treated in "
                f"{option('treated')}, or give amounts for tp, fp, fn and tn."
            )
        if not self.is_of_an_action:
            for_sales, for_churn = (
                either(python=f"Value({each.replace(',', ', ')})", command=f"--value {each}")
                for each in ("outcome=10,action=-0.15", "outcome=-234,action=-60")
            )
            raise CutwiseError(
                f"To choose whom to act on, say what an outcome and an action are worth. Give {for_sales} if a "
                f"purchase earns 10 and a promotion costs 0.15, or {for_churn} if a lost customer costs 234 and a "
                "call 60."
            )
        of_the_classes = [str(each) for each in self.limits if each.metric.name not in REVIEWS.values()]
        options = {"equal": self.equal, "prevalence": self.prevalence, "smooth": self.criterion.smooth}
        for name in (*of_the_classes, *(option(name) for name, each in options.items() if each)):
            raise CutwiseError(
                f"{name} is about finding positives, but with {option('treated')} the rule is judged by what the "
                "action gains. Leave it out. The number of rows can be limited, as in "
                f"{option('at_most', {'flagged': 300})}."
            )

    @property
    def is_of_an_action(self) -> bool:
        """Whether its amounts are those of an experiment."""
        return bool(self.payoff and self.payoff.is_of_an_action)

    def _refuse_contradictions(self) -> None:
        for limit in self.review_limits:
            if not self.has_grey_zone:
                raise CutwiseError(
                    f"{limit} limits the reviews, but this rule has no grey zone. Give the cost of a review, as in "
                    f"fp=1,fn=5,review=0.5, or give {option('rule_out')} and {option('rule_in')}."
                )
            if limit.bound < 0:
                raise CutwiseError(f"A limit on reviews is a count of 0 or more, unlike {limit}.")
        if self.criterion.confidence is not None:
            require_a_floor(self.limits, self.criterion.confidence)
        if self.ranks_by_gain and self.criterion.step is not None and not self.is_of_an_action:
            raise CutwiseError(
                f"With amounts from columns each row has its own cut-off, so there is none for {option('step')} to "
                "round. Leave out one or the other."
            )

    @property
    def goal(self) -> Goal:
        return self.criterion.problem.goal

    @property
    def limits(self) -> tuple[Limit, ...]:
        return self.criterion.problem.limits

    @property
    def prevalence(self) -> float | None:
        return self.criterion.problem.prevalence

    @property
    def payoff(self) -> Payoff | None:
        return self.goal if isinstance(self.goal, Payoff) else None

    @property
    def amount_columns(self) -> list[str]:
        return self.payoff.columns if self.payoff else []

    @property
    def has_grey_zone(self) -> bool:
        return bool(self.sides or len(self.given) == 2 or (self.payoff and self.payoff.review is not None))

    @property
    def ranks_by_gain(self) -> bool:
        """Whether each row is decided by its own amounts. Where something else places the cut-offs, they only price."""
        return bool(self.amount_columns) and not (self.given or self.sides or self.equal or self.one_cutoff)

    @property
    def reads_columns(self) -> bool:
        """Whether it needs more of the rows than their curve."""
        return bool(self.per or self.amount_columns)

    @property
    def is_simple(self) -> bool:
        """Whether it is one cut-off, whose figures all follow from the curve."""
        return not (self.reads_columns or self.has_grey_zone)

    @property
    def is_optional(self) -> bool:
        """Whether the rule was asked for only to serve the goal, so that one cut-off may take its place."""
        return self.ranks_by_gain or bool(self.per and not (self.equal or self.sides))

    @property
    def baseline_metric(self) -> Metric:
        """What rules are compared by, if not by money."""
        return METRICS["balanced_accuracy"] if isinstance(self.goal, Crossing) else self.goal.metric

    @property
    def review_limits(self) -> tuple[Limit, ...]:
        return tuple(each for each in self.limits if each.metric.name in REVIEWS)

    def reviews_allowed(self, total: float) -> tuple[float, float]:
        """The least and the most that may be reviewed, of rows with this total mass."""
        return _allowed(self.review_limits, total)

    def flags_allowed(self, total: float) -> tuple[float, float]:
        """The same for the rows that are flagged."""
        return _allowed([each for each in self.limits if each.metric.name in REVIEWS.values()], total)

    def criteria_by_side(self) -> tuple[Criterion, Criterion]:
        """The limits on the rows that are flagged or reviewed, and those on the flags alone. They share the risk."""

        def side(is_out: bool) -> Criterion:
            limits = tuple(each for each in self.limits if (each.metric.name in MISSES) == is_out)
            limits = tuple(each for each in limits if each not in self.review_limits)
            own, every = (sum(as_floor(limit) is not None for limit in each) for each in (limits, self.limits))
            confidence = self.criterion.confidence
            confidence = round(1 - (1 - confidence) * own / every, 12) if confidence and own else None
            problem = Problem(find_goal("specificity" if is_out else "sensitivity"), limits, self.prevalence)
            return Criterion(problem, confidence, self.criterion.step)

        return side(is_out=True), side(is_out=False)

    def with_problem(self, **changes: Any) -> "Recipe":
        return replace(self, criterion=replace(self.criterion, problem=replace(self.criterion.problem, **changes)))

    def without_limits(self) -> "Recipe":
        return replace(self, criterion=replace(self.with_problem(limits=()).criterion, confidence=None))

    def scaled(self, share: float) -> "Recipe":
        """The same for `share` times as many rows, in which a limit on a count is in proportion."""
        return replace(self, criterion=self.criterion.scaled(share))

    def as_achieved(self, outcome: Outcome) -> "Recipe":
        """The same without a confidence, where each guaranteed minimum is the figure that it came to in an outcome."""
        if self.criterion.confidence is None:
            return self

        def achieved(limit: Limit) -> Limit:
            floor = as_floor(limit)
            return replace(floor, bound=floor.metric(outcome.counts_for(floor.metric)) or 0) if floor else limit

        raised = self.with_problem(limits=tuple(map(achieved, self.limits)))
        return replace(raised, criterion=replace(raised.criterion, confidence=None))

    def for_one_cutoff(self) -> "Recipe":
        """The recipe of the single cut-off that a richer rule is compared with."""
        goal = replace(self.payoff, review=None) if self.payoff else self.goal
        limits = tuple(each for each in self.limits if each not in (*self.sides, *self.review_limits))
        confidence = self.criterion.confidence if any(map(as_floor, limits)) else None
        criterion = replace(self.with_problem(goal=goal, limits=limits).criterion, confidence=confidence)
        return Recipe(criterion, one_cutoff=True)

    def with_other_amounts(self) -> Iterator[tuple[str, "Recipe", float, str | None]]:
        """With each cost or value halved and doubled: the change in words, the recipe, the factor and the outcome."""
        if self.payoff is None:
            return
        for (outcome, amount), factor in product(self.payoff.amounts.items(), (0.5, 2)):
            with suppress(CutwiseError):
                goal = replace(self.payoff, **{outcome: amount * factor})
                yield f"{outcome}={exactly(amount * factor)}", self.with_problem(goal=goal), factor, outcome

    def with_other_capacities(self) -> Iterator[tuple[str, "Recipe", float, str | None]]:
        """The same with any ceiling on the rows flagged raised by half, doubled, and lifted."""
        ceilings = [each for each in self.limits if each.metric.better is None and not each.is_floor]
        others = tuple(each for each in self.limits if each not in ceilings)
        for factor in (1.5, 2) if ceilings else ():
            if all(each.metric.scale == "count" or each.bound * factor < 1 for each in ceilings):
                raised = tuple(replace(each, bound=round(each.bound * factor, 12)) for each in ceilings)
                yield " and ".join(map(str, raised)), self.with_problem(limits=others + raised), factor, None
        if ceilings:
            yield "no limit", self.with_problem(limits=others), math.inf, None

    def as_options(self) -> list[str]:
        """The command's options for choosing in this way. Any given cut-offs are left out."""

        def listed(limits: Iterable[Limit]) -> str:
            return ",".join(f"{each.metric.name}={exactly(each.bound)}" for each in limits)

        others, payoff = [each for each in self.limits if each not in self.sides], self.payoff
        options = {
            payoff.name if payoff else "goal": payoff.terms.replace(", ", ",") if payoff else self.goal.name,
            **{side: listed(each for each in self.sides if each.metric.name in names) for side, names in SIDES.items()},
            "at_least": listed(each for each in others if each.is_floor),
            "at_most": listed(each for each in others if not each.is_floor),
            "confidence": self.criterion.confidence,
            "step": self.criterion.step,
            "prevalence": self.prevalence,
            "per": self.per,
            "equal": self.equal and self.equal.name,
        }
        if isinstance(self.goal, Custom) or self.goal == find_goal("balance"):
            del options["goal"]
        words = [word for name, each in options.items() if each for word in (f"--{name.replace('_', '-')}", str(each))]
        return words + ["--smooth"] * self.criterion.smooth

    @property
    def richness(self) -> str:
        """What an optional rule has beyond one cut-off, in words."""
        parts = ["each row's amounts" if self.ranks_by_gain else None, self.per and f"each {self.per}"]
        return f"a {'grey zone' if self.has_grey_zone else 'cut-off'} for {' and '.join(filter(None, parts))}"

    @property
    def description(self) -> str:
        if self.given:
            words = "a given cut-off" if len(self.given) == 1 else "two given cut-offs"
            return f"{words}, priced with {self.payoff.terms}" if self.payoff and not self.is_simple else words
        words = self.criterion.description
        if self.sides and not (self.payoff and self.payoff.review is not None):
            words = words.replace(self.goal.description, "the smallest grey zone", 1)
        if self.equal:
            return f"{words}, with an even {self.equal.title} across {self.per}"
        return f"{words}, with a cut-off for each {self.per}" if self.per else words


def _allowed(limits: Iterable[Limit], total: float) -> tuple[float, float]:
    bounds = [(each.is_floor, each.bound * (total if each.metric.scale == "share" else 1)) for each in limits]
    least = max((bound for is_floor, bound in bounds if is_floor), default=0)
    return least, min((bound for is_floor, bound in bounds if not is_floor), default=math.inf)


def _sides(bounds: Mapping[str, Bounds], *, needs_both: bool) -> tuple[Limit, ...]:
    if all(each is None for each in bounds.values()):
        return ()
    found = {side: find_limits(each, None) for side, each in bounds.items()}
    for side, names in SIDES.items():
        if (needs_both and not found[side]) or any(each.metric.name not in names for each in found[side]):
            raise CutwiseError(
                f"A grey zone needs a minimum for each side. {option(side)} takes one on {' or '.join(names)}, as in "
                f"{option(side, {names[0]: 0.95})}."
            )
    return (*found["rule_out"], *found["rule_in"])


def _evened(equal: str | None, per: str | None) -> Metric | None:
    if equal is None:
        return None
    if per is None:
        raise CutwiseError(
            f"{option('equal')} evens a figure across segments, so name their column in {option('per')}."
        )
    metric = find_metric("flag_rate" if equal == "flagged" else equal)
    if metric.name not in EVENED:
        raise CutwiseError(f"{option('equal')} takes {', '.join(EVENED)}, not {metric.name}.")
    return metric
