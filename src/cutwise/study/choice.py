"""A chosen cut-off, with all that is worth knowing about it."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import numpy as np

from cutwise.core.curve import Curve
from cutwise.core.goals import Goal, Limit, Payoff, find_goal
from cutwise.core.metrics import Confusion
from cutwise.core.sample import require_both_classes
from cutwise.core.search import Problem
from cutwise.core.table import Table
from cutwise.core.tally import Tally
from cutwise.core.text import Displayed, Grid, amount, counted, percent
from cutwise.core.wording.note import Note
from cutwise.criterion import Criterion
from cutwise.model.fit import Fit
from cutwise.rule.rule import Rule
from cutwise.shown import Shown
from cutwise.stats.auc import AucMethod, Band, auc_interval, roc_band
from cutwise.stats.calibration import Calibration, DecisionCurve, calibration, decision_curve
from cutwise.stats.floors import as_floor, supported_bound
from cutwise.stats.holdout import less_excess, optimism
from cutwise.stats.interval import Interval
from cutwise.stats.location import NearlyAsGood, locate, nearly_as_good
from cutwise.stats.parts import PartialAuc, roc_point
from cutwise.stats.rates import rate_intervals
from cutwise.stats.smoothing import smoothed
from cutwise.study.backtesting import Backtest
from cutwise.study.making import rule_file
from cutwise.study.notes import notes_on
from cutwise.study.performance import Performance
from cutwise.study.what_if import WhatIf, other_amounts, other_capacities

COMMON_GOALS = ("balance", "youden", "f1", "accuracy")
MOST_TABLE_ROWS = 101


@dataclass(frozen=True, eq=False, repr=False)
class Choice(Displayed, Shown):
    """A cut-off, what it gives, and how far to trust it. `choose` makes one. A `cutoff` of None flags nobody.

    `ties` holds every cut-off that is exactly as good. `criterion` is how it was chosen, and `in_sample` what
    that came to on these rows; both are None for a cut-off that was given. `Study` adds segments and test rows.
    """

    curve: Curve
    cutoff: float | None
    confusion: Confusion
    ties: Table
    criterion: Criterion | None = None
    in_sample: Problem | None = None
    _: KW_ONLY
    pricing: Payoff | None = None
    """The amounts at which a cut-off that was given is priced."""
    by: Mapping[str, Curve] | None = None
    test: Curve | None = None
    auc_method: AucMethod = "newcombe"
    backtest: Backtest | None = None
    partial: PartialAuc | None = None
    with_band: bool = False
    with_calibration: bool = False

    @staticmethod
    def by_criterion(curve: Curve, criterion: Criterion) -> "Choice":
        found = criterion.solve(curve)
        return Choice(curve, found.cutoff, found.confusion, found.ties, criterion, found.in_sample)

    @staticmethod
    def given(curve: Curve, cutoff: float | None, prevalence: float | None, pricing: Payoff | None = None) -> "Choice":
        if cutoff is None:
            table = curve.rows(curve.tally, np.zeros(1, int), prevalence)
        else:
            table, cutoff = curve.table([cutoff], prevalence=prevalence), float(cutoff)
        return Choice(curve, cutoff, table.confusion[0], table, pricing=pricing)

    def again_on(self, curve: Curve) -> "Choice":
        """The same way of choosing on other rows, with any limit on a count in proportion to them."""
        require_both_classes(curve.subject, curve.positives, curve.negatives)
        if self.criterion is None:
            return Choice.given(curve, self.cutoff, self.prevalence, self.pricing)
        return Choice.by_criterion(
            curve, self.criterion.scaled((curve.positives + curve.negatives) / self.confusion.total)
        )

    @property
    def fit(self) -> Fit | None:
        """The fit that the cut-off was chosen on, if it was."""
        return self.curve if isinstance(self.curve, Fit) else None

    @property
    def confidence(self) -> float | None:
        return self.criterion.confidence if self.criterion else None

    @property
    def operator(self) -> str:
        return self.curve.subject.operator

    @property
    def goal(self) -> Goal | None:
        return self.criterion.problem.goal if self.criterion else self.pricing

    @property
    def limits(self) -> tuple[Limit, ...]:
        return self.criterion.problem.limits if self.criterion else ()

    @property
    def prevalence(self) -> float | None:
        return self.confusion.prevalence

    @property
    def sentence(self) -> str:
        """The answer in words."""
        subject, at = self.curve.subject, self.confusion.restated
        if self.cutoff is None:
            found = f"misses all {amount(at.positives)} with {subject.outcome}, with no false alarms"
        else:
            found = (
                f"finds {amount(at.tp)} of the {amount(at.positives)} with {subject.outcome} "
                f"({percent(at.sensitivity)}), "
                f"at {counted(at.fp, 'false alarm')} among the other {amount(at.negatives)} ({percent(at.fpr)})"
            )
        where = f"in {self.population}, " if self.population else ""
        return f"Flag {subject.flagging(self.cutoff)}: {where}this {found}."

    @property
    def population(self) -> str:
        """With another prevalence, the rows that the figures are for, in words."""
        if self.prevalence is None:
            return ""
        return f"{amount(self.confusion.total)} rows at a prevalence of {100 * self.prevalence:g}%"

    @cached_property
    def interval(self) -> Interval | None:
        """Where the population's best cut-off lies, with 95% confidence. None if it was given."""
        if self.criterion is None:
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
        signed = None if grid is None else np.nan_to_num(self.curve.signed_all(grid.cutoffs), nan=np.inf)
        nearby, _ = self.curve.near(self.cutoff)
        excess = optimism(nearby, problem, signed, self.curve.clusters, smooth=criterion.smooth)
        return None if excess is None else less_excess(self.confusion, excess)

    @cached_property
    def rule(self) -> Rule:
        """The choice as a `Rule`, to save or apply."""
        return Rule(rule_file(self))

    @cached_property
    def auc(self) -> Interval:
        """The AUC with its interval."""
        return auc_interval(self.curve, self.auc_method)

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        """By metric, for those that are defined at the cut-off."""
        return rate_intervals(self.curve, self.cutoff, prevalence=self.prevalence, expected=self.expected)

    @cached_property
    def table(self) -> Table:
        """At the steps that were chosen among, if they are few; else at round values."""
        step = self.criterion.step if self.criterion else None
        step = step if len(self.curve.grid(step)) <= MOST_TABLE_ROWS else None
        return self.curve.table(step=step, prevalence=self.prevalence)

    @cached_property
    def habit(self) -> "Choice | None":
        """What 0.5 gives, for probabilities."""
        return Choice.given(self.curve, 0.5, self.prevalence) if self.curve.seems_probability else None

    @cached_property
    def alternatives(self) -> dict[str, "Choice"]:
        """What each common goal gives, without limits."""
        problems = {goal: Problem(find_goal(goal), (), self.prevalence) for goal in COMMON_GOALS}
        return {goal: Choice.by_criterion(self.curve, Criterion(problem)) for goal, problem in problems.items()}

    @cached_property
    def segments(self) -> tuple[Performance, ...]:
        """For each curve of `by`: its `name`, `confusion`, `intervals`, `auc` and `own` best choice."""
        return tuple(Performance.of(name, each, self) for name, each in (self.by or {}).items())

    @cached_property
    def on_test(self) -> Performance | None:
        """The same for the `test` curve."""
        return Performance.of("the test rows", self.test, self) if self.test else None

    @cached_property
    def supported_floors(self) -> dict[Limit, float]:
        """For each floor that was given without a confidence, the one that holds with 95% confidence."""
        if self.confidence:
            return {}
        supported = {}
        for floor in filter(None, map(as_floor, self.limits)):
            name = floor.metric.name
            exact = supported_bound(self.curve.with_unscored_last(), name, self.cutoff)
            supported[floor] = exact if name in ("sensitivity", "specificity") else self.intervals[name].low
        return supported

    @cached_property
    def roc_points(self) -> dict[Limit, Interval]:
        """For a floor on sensitivity, the specificity of the population's curve there; and the reverse."""
        floors = [each for each in map(as_floor, self.limits) if each and 0 < each.bound < 1]
        rates = ("sensitivity", "specificity")
        return {
            each: roc_point(self.curve, **{each.metric.name: each.bound})
            for each in floors
            if each.metric.name in rates
        }

    @cached_property
    def band(self) -> Band | None:
        return roc_band(self.curve) if self.with_band else None

    @cached_property
    def smooth_curve(self) -> Tally | None:
        """The smoothed counts, if the choice was made on them."""
        return smoothed(self.curve.outline) if self.criterion and self.criterion.smooth else None

    @cached_property
    def calibration(self) -> Calibration | None:
        """For probabilities: that of the test rows if there are any, and else that of these."""
        curve = self.test or self.curve
        return calibration(curve, prevalence=self.prevalence) if curve.is_probability else None

    @cached_property
    def decision_curve(self) -> DecisionCurve | None:
        """The net benefit, on the same rows."""
        curve = self.test or self.curve
        return decision_curve(curve, prevalence=self.prevalence) if curve.is_probability else None

    @cached_property
    def other_amounts(self) -> tuple[WhatIf, ...]:
        """With costs or values: the choice if each is halved, and if it is doubled."""
        return tuple(other_amounts(self, self.criterion)) if self.criterion else ()

    @cached_property
    def other_capacities(self) -> tuple[WhatIf, ...]:
        """Under a ceiling on the rows flagged: the choice with half as much room again, twice as much, and any."""
        return tuple(other_capacities(self, self.criterion)) if self.criterion else ()

    @property
    def named_cutoffs(self) -> list[float | None]:
        """The cut-offs that an output names, which any thinned curve keeps. The chosen one is first."""
        what_ifs = (each.choice for each in (*self.other_amounts, *self.other_capacities))
        choices = [self, *filter(None, [self.habit]), *self.alternatives.values(), *what_ifs]
        near = self.nearly_as_good
        return [each.cutoff for each in choices] + [
            *([near.roundest] if near else []),
            *self.table.cutoffs.tolist(),
        ]

    def points(self, most: int) -> Table:
        """Real rows of the cut-off table, from flagging nobody to everybody: all, or about `most` of them.

        The `named_cutoffs` are among them under their own cut-offs, so two neighbours may have the same counts.
        """
        curve, prevalence = self.curve, self.prevalence
        named = curve.table({each for each in self.named_cutoffs if each is not None}, prevalence=prevalence)
        spread = curve.rows(curve.landmarks(most), prevalence=prevalence)
        return spread.including(named)

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        """All that the user should know, as sentences. Each has a `code` and `fields` too."""
        return (*self.curve.notes, *notes_on(self))

    def _display(self) -> tuple[str, Grid]:
        figures, grid = self.confusion.restated._display()
        how = f"Goal: {self.criterion.description}" if self.criterion else "The cut-off was given"
        return "\n".join([self.sentence, f"{how}. It gives {figures}.", *self.notes]), grid
