"""A choice with its intervals, alternatives, segments and notes."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property

from cutwise.choice import Choice, Criterion, choose
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.goals import Limit, Payoff
from cutwise.core.search import Problem
from cutwise.core.table import Table
from cutwise.core.tally import Tally
from cutwise.core.text import exactly, listed, percent
from cutwise.model.fitting import Fit
from cutwise.rule.rule import Rule
from cutwise.stats.auc import AucMethod, Band, PartialAuc, auc_interval, roc_band
from cutwise.stats.calibration import (
    Calibration,
    DecisionCurve,
    calibration,
    decision_curve,
    require_probabilities,
)
from cutwise.stats.floors import as_floor, lower_bound
from cutwise.stats.interval import Interval
from cutwise.stats.rates import rate_intervals, successes_and_failures
from cutwise.stats.smoothing import smoothed
from cutwise.study.performance import Performance, served_far_worse
from cutwise.study.shown import Shown

COMMON_GOALS = ("balance", "youden", "f1", "accuracy")
MOST_TABLE_ROWS = 101


@dataclass(frozen=True)
class WhatIf:
    """The choice under a changed assumption, such as "fp=2" or "flagged <= 600"."""

    change: str
    choice: Choice


@dataclass(frozen=True, eq=False, repr=False)
class Study(Shown):
    """All that is worth knowing about a choice. It prints as the command does, and `report` saves it.

    Args:
        choice: From `choose`.
        by: The curves of segments, from `roc_by` or `Fit.by`, to see how the cut-off does in each.
        test: The curve of rows that played no part in the choice.
        auc_method: "delong" for the interval that pROC gives.
        partial: A `partial_auc` to show with the rest.
        with_band: Draw a confidence band around the ROC curve.
        with_calibration: Show calibration and net benefit in every output, not only on the page.
    """

    choice: Choice
    _: KW_ONLY
    by: Mapping[str, Curve] | None = None
    test: Curve | None = None
    auc_method: AucMethod = "newcombe"
    partial: PartialAuc | None = None
    with_band: bool = False
    with_calibration: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.choice, Choice):
            raise CutwiseError(f"Pass a choice, as in Study(choose(curve)), not a {type(self.choice).__name__}.")
        if self.by is not None and not isinstance(self.by, Mapping):
            raise CutwiseError("by takes the segments' curves: pass roc_by(labels, scores, by), or fit.by(column).")
        if self.test is not None and not isinstance(self.test, Curve):
            raise CutwiseError("test takes the curve of the test rows: pass roc(labels, scores), or fit.on(data).")
        if self.with_calibration:
            require_probabilities(self.curve)

    @property
    def curve(self) -> Curve:
        return self.choice.curve

    @property
    def fit(self) -> Fit | None:
        return self.curve if isinstance(self.curve, Fit) else None

    @cached_property
    def rule(self) -> Rule:
        """The choice as a `Rule`, to save or apply."""
        return Rule.of(self.choice)

    @cached_property
    def auc(self) -> Interval:
        """The AUC with its interval."""
        return auc_interval(self.curve, self.auc_method)

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        """By metric, for those that are defined at the cut-off."""
        choice = self.choice
        return rate_intervals(self.curve, choice.cutoff, prevalence=choice.prevalence, expected=choice.expected)

    @cached_property
    def table(self) -> Table:
        """At the steps that were chosen among, if they are few; else at round values."""
        step = self.choice.criterion.step if self.choice.criterion else None
        step = step if len(self.curve.grid(step)) <= MOST_TABLE_ROWS else None
        return self.curve.table(step=step, prevalence=self.choice.prevalence)

    @cached_property
    def habit(self) -> Choice | None:
        """What 0.5 gives, for probabilities."""
        return choose(self.curve, cutoff=0.5, prevalence=self.choice.prevalence) if self.curve.is_probability else None

    @cached_property
    def alternatives(self) -> dict[str, Choice]:
        """What each common goal gives, without limits."""
        return {goal: choose(self.curve, goal, prevalence=self.choice.prevalence) for goal in COMMON_GOALS}

    @cached_property
    def segments(self) -> tuple[Performance, ...]:
        """For each curve of `by`: its `name`, `confusion`, `intervals`, `auc` and `own` best choice."""
        return tuple(Performance.of(name, each, self.choice, self.auc_method) for name, each in (self.by or {}).items())

    @cached_property
    def on_test(self) -> Performance | None:
        """The same for the `test` curve."""
        return Performance.of("the test rows", self.test, self.choice, self.auc_method) if self.test else None

    @cached_property
    def supported_floors(self) -> dict[Limit, float]:
        """For each floor that was given without a confidence, the one that holds with 95% confidence."""
        if self.curve.tally.weighted or (self.choice.criterion and self.choice.criterion.confidence):
            return {}
        supported = {}
        for floor in filter(None, map(as_floor, self.choice.limits)):
            name = floor.metric.name
            exact = lower_bound(*successes_and_failures(name, self.choice.confusion), 0.05)
            supported[floor] = exact if name in ("sensitivity", "specificity") else self.intervals[name].low
        return supported

    @cached_property
    def band(self) -> Band | None:
        return roc_band(self.curve) if self.with_band else None

    @cached_property
    def smooth_curve(self) -> Tally | None:
        """The smoothed counts, if the choice was made on them."""
        return smoothed(self.curve.outline) if self.choice.criterion and self.choice.criterion.smooth else None

    @cached_property
    def calibration(self) -> Calibration | None:
        return calibration(self.curve) if self.curve.is_probability else None

    @cached_property
    def decision_curve(self) -> DecisionCurve | None:
        if not self.curve.is_probability:
            return None
        return decision_curve(self.curve, prevalence=self.choice.prevalence)

    @cached_property
    def other_amounts(self) -> tuple[WhatIf, ...]:
        """With costs or values: the choice if each is halved, and if it is doubled."""
        criterion, goal = self.choice.criterion, self.choice.goal
        if criterion is None or not isinstance(goal, Payoff):
            return ()
        found = []
        for outcome, amount in goal.amounts.items():
            for changed in (amount / 2, amount * 2):
                with suppress(CutwiseError):
                    problem = replace(criterion.problem, goal=replace(goal, **{outcome: changed}))
                    found.append(WhatIf(f"{outcome}={exactly(changed)}", self._rechosen(criterion, problem)))
        return tuple(found)

    @cached_property
    def other_capacities(self) -> tuple[WhatIf, ...]:
        """Under a ceiling on the rows flagged: the choice with half as much room again, twice as much, and any."""
        criterion = self.choice.criterion
        ceilings = [each for each in self.choice.limits if each.metric.better is None and not each.is_floor]
        if criterion is None or not ceilings:
            return ()
        others = tuple(each for each in self.choice.limits if each not in ceilings)
        changes = {}
        for factor in (1.5, 2):
            if all(each.metric.scale == "count" or each.bound * factor < 1 for each in ceilings):
                raised = tuple(replace(each, bound=round(each.bound * factor, 12)) for each in ceilings)
                changes[" and ".join(map(str, raised))] = others + raised
        changes["no limit"] = others
        return tuple(
            WhatIf(change, self._rechosen(criterion, replace(criterion.problem, limits=limits)))
            for change, limits in changes.items()
        )

    def _rechosen(self, criterion: Criterion, problem: Problem) -> Choice:
        return replace(criterion, problem=problem).apply(self.curve)

    @property
    def landmarks(self) -> list[float | None]:
        """The cut-offs that an output names, which any thinned curve keeps. The chosen one is first."""
        what_ifs = (each.choice for each in (*self.other_amounts, *self.other_capacities))
        choices = [self.choice, *filter(None, [self.habit]), *self.alternatives.values(), *what_ifs]
        near = self.choice.nearly_as_good
        return [each.cutoff for each in choices] + [
            *([near.roundest] if near else []),
            *self.table.cutoffs.tolist(),
        ]

    def points(self, most: int) -> Table:
        """Real rows of the cut-off table, from flagging nobody to everybody: all, or about `most` of them.

        The `landmarks` are among them under their own cut-offs, so two neighbours may have the same counts.
        """
        curve, prevalence = self.curve, self.choice.prevalence
        named = curve.table({each for each in self.landmarks if each is not None}, prevalence=prevalence)
        spread = curve.rows(curve.landmarks(most), prevalence=prevalence)
        return spread.including(named)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """All that the user should know, as sentences."""
        return (*self.choice.notes, *self._own_notes())

    def _on_capacity(self) -> Iterator[str]:
        if self.other_capacities and self.other_capacities[-1].choice.cutoff == self.choice.cutoff:
            yield "The limit on the rows flagged makes no difference: flagging more would not serve the goal."
        for limit in self.choice.limits:
            if limit.metric.name == "flagged" and 0 < limit.bound < 1 and not self.curve.tally.weighted:
                yield f"In {limit}, flagged is a number of rows. For a share of them, limit flag_rate."

    def _own_notes(self) -> Iterator[str]:
        choice = self.choice
        for floor, supported in self.supported_floors.items():
            advice = " Add --confidence 0.95 to make the floor hold beyond them." * (supported < floor.bound)
            yield (
                f"{floor} holds in these rows; with 95% confidence they support a lower bound of "
                f"{percent(supported)}.{advice}"
            )
        if self.curve.tally.weighted and choice.criterion:
            yield "With weights there is no interval for the cut-off and no exact bound for a floor: those count rows."
        if choice.criterion and choice.expected is None:
            yield "There are too few rows to hold any out, so there is no estimate for new data."
        if self.auc_method == "delong" and "Wald" not in self.auc.method:
            yield "DeLong's variance is zero or undefined here, so the AUC's interval is Newcombe's."
        if choice.prevalence is not None:
            yield (
                f"Accuracy, precision, NPV, costs and the share flagged are for a prevalence of "
                f"{100 * choice.prevalence:g}%. The four counts are as observed."
            )
        yield from self._on_capacity()
        yield from served_far_worse(self.segments, choice)
        unmet = [each.name for each in self.segments if each.auc and not each.own]
        if unmet and choice.criterion:
            yield f"No cut-off meets the limits within {listed(unmet)} alone, so there is no own best for it."
        if self.test is not None:
            same_auc = math.isclose(self.test.auc, self.fit.in_sample_auc if self.fit else self.curve.auc)
            if same_auc and (self.test.positives, self.test.negatives) == (self.curve.positives, self.curve.negatives):
                yield "The test rows seem to be those that the cut-off was chosen on. If so, they are no test of it."
            yield from (f"Test rows: {note}" for note in self.test.notes)
