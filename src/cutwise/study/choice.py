"""A chosen rule, with all that is worth knowing about it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError, UnattainableError
from cutwise.core.goals import Goal, Limit
from cutwise.core.labels import meaning
from cutwise.core.metrics import Confusion
from cutwise.core.search import Problem
from cutwise.core.segments import BLANK
from cutwise.core.table import Table
from cutwise.core.tally import Tally
from cutwise.core.text import Displayed, Grid, amount, percent
from cutwise.core.wording import choosing as wording
from cutwise.core.wording import methods
from cutwise.core.wording.note import Note
from cutwise.criterion import Criterion
from cutwise.model.fit import Fit
from cutwise.rule.outcome import Outcome, Zone
from cutwise.rule.policies import Cutoff, ExpectedGain, Policy
from cutwise.rule.rule import Rule
from cutwise.scoring.amounts import Amounts
from cutwise.shown import Shown
from cutwise.stats.auc import AucMethod, Band, auc_interval, roc_band
from cutwise.stats.calibration import Calibration, DecisionCurve, calibration, decision_curve
from cutwise.stats.floors import as_floor, supported_bound
from cutwise.stats.interval import Interval
from cutwise.stats.location import NearlyAsGood, locate, nearly_as_good
from cutwise.stats.parts import PartialAuc, roc_point
from cutwise.stats.rates import rate_intervals
from cutwise.stats.smoothing import smoothed
from cutwise.stats.survival import auc_by_horizon, time_marks
from cutwise.study import expected_gain, new_data
from cutwise.study.backtest import Backtest
from cutwise.study.notes import notes_on
from cutwise.study.recipe import Recipe
from cutwise.study.rows import AnyRows, LoadedRows, Rows
from cutwise.study.rule_file import rule_file
from cutwise.study.solving import Solved, solve

if TYPE_CHECKING:
    from cutwise.study.study import Study

COMMON_GOALS = ("balance", "youden", "f1", "accuracy")
MOST_TABLE_ROWS = 101


@dataclass(frozen=True)
class WhatIf:
    """The choice under a `change`, as "fp=2" or "flagged <= 600": an `outcome`'s amount or a limit times `factor`."""

    change: str
    choice: "Choice"
    factor: float
    outcome: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Choice(Displayed, Shown):
    """A rule, what it gives, and how far to trust it. `choose` makes one, and `Study` adds segments and test rows.

    Most rules are one `cutoff`. A richer rule has a grey zone, a cut-off for each segment, or a cut-off for each row's
    amounts, and is set beside the best `single` cut-off.
    """

    recipe: Recipe
    rows: AnyRows
    solved: Solved
    amounts: Amounts | None = None
    _: KW_ONLY
    why_single: Note | None = None
    """Why this is one cut-off, although a richer rule was asked for."""
    groups: tuple[tuple[str, AnyRows], ...] = ()
    test_rows: AnyRows | None = None
    auc_method: AucMethod = "newcombe"
    backtest: Backtest | None = None
    partial: PartialAuc | None = None
    with_band: bool = False
    with_calibration: bool = False

    @staticmethod
    def of(recipe: Recipe, rows: Rows) -> "Choice":
        """The choice that a recipe makes. One cut-off takes the place of a richer rule that is clearly worse."""
        if recipe.pools_labels:
            raise CutwiseError("micro_f1 pools the counts of many labels. For one label, the goal is f1.")
        rows = replace(rows, curve=rows.curve.at_prevalence(recipe.prevalence))
        needed = rows.loaded(recipe.amount_columns, recipe.per) if recipe.reads_columns else rows
        amounts = expected_gain.amounts_of(recipe, needed)
        if not recipe.is_optional:
            return Choice._solved(recipe, needed, amounts)
        try:
            richer = Choice._solved(recipe, needed, amounts)
        except UnattainableError:
            if recipe.reviews_allowed(1)[0] > 0:
                raise
            single = Choice._solved(recipe.for_one_cutoff(), needed, amounts)
            return replace(single, why_single=wording.only_one_cutoff_meets_the_limits(recipe.richness))
        if not richer._is_clearly_worse:
            return richer
        figures = (richer.show(richer.figure(each.best_estimate)) for each in (richer, richer.single))
        return replace(richer.single, why_single=wording.one_cutoff_is_better(recipe.richness, *figures))

    @staticmethod
    def _solved(recipe: Recipe, rows: AnyRows, amounts: Amounts | None) -> "Choice":
        if isinstance(rows, LoadedRows) and not recipe.reads_columns:
            rows = rows.origin
        if amounts and amounts.review is not None and not recipe.has_grey_zone:
            amounts = expected_gain.amounts_of(recipe, rows)
        return Choice(recipe, rows, solve(recipe, rows, amounts), amounts)

    @staticmethod
    def given(curve: Curve, cutoff: float | None, prevalence: float | None) -> "Choice":
        """The choice of a cut-off that is already known."""
        return Choice._solved(Recipe.of(None, cutoff=[cutoff], prevalence=prevalence), Rows(curve), None)

    @property
    def curve(self) -> Curve:
        """The ROC curve of the rows that the rule was chosen on."""
        return self.rows.origin.curve

    @property
    def fit(self) -> Fit | None:
        """The fit that the rule was chosen on, if it was."""
        return self.curve if isinstance(self.curve, Fit) else None

    @property
    def policy(self) -> Policy:
        """What the rule decides, as its file holds it."""
        return self.solved.policy

    @property
    def cutoff(self) -> float | None:
        """The cut-off of a rule that has just one. None flags nobody."""
        if not isinstance(self.policy, Cutoff):
            raise AttributeError("This rule has no single cut-off. See its cutoffs, or single.cutoff.")
        return self.policy.cutoff

    @cached_property
    def cutoffs(self) -> dict[str, Any]:
        """The cut-offs to "rule_out" and "rule_in", or each segment's. A rule by expected gain has none."""
        has_blanks = isinstance(self.rows, LoadedRows) and self.rows.segments.has_blanks
        return {name: each for name, each in self.policy.named_cutoffs.items() if name != BLANK or has_blanks}

    @property
    def criterion(self) -> Criterion | None:
        """How the rule was chosen. None if its cut-offs were given."""
        return None if self.recipe.given else self.recipe.criterion

    @property
    def in_sample(self) -> Problem | None:
        """The goal and limits that one cut-off had to meet in this file. A confidence raises the minimums."""
        return self.solved.solution.in_sample if self.solved.solution else None

    @cached_property
    def ties(self) -> Table:
        """Every single cut-off that is exactly as good."""
        if self.solved.solution:
            return self.solved.solution.ties
        if self.cutoff is None:
            return self.curve.rows(self.curve.tally, np.zeros(1, int), self.prevalence)
        return self.curve.table([self.cutoff], prevalence=self.prevalence)

    @property
    def confidence(self) -> float | None:
        return self.recipe.criterion.confidence

    @property
    def operator(self) -> str:
        return self.curve.subject.operator

    @property
    def goal(self) -> Goal | None:
        return self.recipe.payoff if self.recipe.given else self.recipe.goal

    @property
    def limits(self) -> tuple[Limit, ...]:
        return self.recipe.limits

    @property
    def prevalence(self) -> float | None:
        return self.recipe.prevalence

    @cached_property
    def here(self) -> Outcome:
        """What the rule gives on the rows that it was chosen on."""
        return self.rows.outcome(self.policy, self.amounts, self.prevalence)

    @cached_property
    def confusion(self) -> Confusion:
        """The counts of the rows that are flagged."""
        return self.solved.solution.confusion if self.solved.solution else self.here.confusion

    @cached_property
    def expected(self) -> Outcome | None:
        """What to expect on as many new rows, allowing for the rule having been chosen on these.

        It has the figures of a confusion matrix, and any `money`. None for a cut-off that was given, or with a single
        row of a class.
        """
        return new_data.expected_outcome(self.recipe, self.rows, self.solved, self.here)

    @property
    def best_estimate(self) -> Outcome:
        """The outcome that is `expected` on new rows, or that of these rows where there is no such estimate."""
        return self.expected or self.here

    @property
    def money_interval(self) -> Interval | None:
        """A 95% interval for the total cost or value, widened to include the same one around the `expected` total."""
        own, expected = self.here.money_interval, self.expected
        if own is None or expected is None or expected.money is None:
            return own
        shift = expected.money - own.value
        return replace(own, low=own.low + min(shift, 0), high=own.high + max(shift, 0))

    @cached_property
    def single(self) -> "Choice":
        """The best one cut-off for the same goal, which a richer rule has to beat.

        For one cut-off it is this choice.
        """
        if self.recipe.is_simple or self.recipe.one_cutoff:
            return self
        recipe = self.recipe.for_one_cutoff()
        try:
            found = Choice._solved(recipe, self.rows, self.amounts)
        except UnattainableError:
            found = Choice._solved(recipe.without_limits(), self.rows, self.amounts)
        return replace(found, auc_method=self.auc_method)

    def figure(self, outcome: Outcome) -> float:
        """What rules are compared by: an outcome's money, or else the goal's figure."""
        return outcome.money if outcome.money is not None else self.recipe.baseline_metric(outcome.resolved) or 0

    def show(self, figure: float) -> str:
        """That figure in words, such as "a cost of 120"."""
        metric = self.recipe.baseline_metric
        return f"a {self.amounts.kind} of {amount(figure)}" if self.amounts else f"{metric.title} {metric.show(figure)}"

    def _gain(self, own: Outcome, single: Outcome) -> float:
        is_higher_better = self.amounts.sign > 0 if self.amounts else self.recipe.baseline_metric.better != "lower"
        return (self.figure(own) - self.figure(single)) * (1 if is_higher_better else -1)

    @cached_property
    def advantage(self) -> Interval | None:
        """The expected gain of a rule by segment or by amounts over the `single` cut-off, in the goal's figure."""
        single = self.single
        if single is self or not isinstance(self.rows, LoadedRows):
            return None
        apparent, expected = (
            self._gain(self.here, single.here),
            self._gain(self.best_estimate, single.best_estimate),
        )
        return Interval(
            expected, min(expected, apparent) - self._margin, max(expected, apparent) + self._margin, methods.WALD
        )

    @cached_property
    def _margin(self) -> float:
        assert isinstance(self.rows, LoadedRows)
        return new_data.margin_of_gain(
            self.recipe, self.rows, *((each.policy, each.here) for each in (self, self.single))
        )

    @property
    def _is_clearly_worse(self) -> bool:
        """Whether the whole interval of the `advantage` is below 0. The quicker parts of that are tried first."""
        apparent = self._gain(self.here, self.single.here)
        if self.single.limits != self.recipe.for_one_cutoff().limits or apparent >= 0 or apparent + self._margin >= 0:
            return False
        return bool(self.advantage and self.advantage.high < 0)

    @property
    def zones(self) -> tuple[Zone, ...]:
        """With a grey zone: the rows that get "yes", "review" and "no"."""
        return self.here.zones if self.policy.reviews else ()

    @cached_property
    def boundary(self) -> expected_gain.Boundary | None:
        """For a rule by expected gain, the cut-off at each of a range of amounts."""
        if isinstance(self.policy, ExpectedGain) and isinstance(self.rows, LoadedRows):
            return expected_gain.boundary(self.rows, self.policy)
        return None

    def outcome_on(self, rows: AnyRows, name: str = "") -> Outcome:
        """What the rule gives on other rows, beside what the `single` cut-off gives there."""
        theirs, ours = rows.curve.subject, self.curve.subject
        if (theirs.operator, meaning(theirs.classes.positive)) != (ours.operator, meaning(ours.classes.positive)):
            raise CutwiseError(
                f"The curve of {name} has another direction or positive label than the one that was chosen on. "
                "Make both with the same options."
            )
        found, single = rows.outcome(self.policy, self.amounts, self.prevalence), self.single
        beside = None if single is self else rows.outcome(single.policy, single.amounts, self.prevalence)
        return replace(found, name=name, column=theirs.segmented_by, single=beside, auc_method=self.auc_method)

    def _with_own_best(self, outcome: Outcome) -> Outcome:
        curve = outcome.curve
        with suppress(UnattainableError):
            if self.solved.solution and curve and curve.has_both_classes:
                return replace(outcome, own=self.again_on(Rows(curve)))
        return outcome

    def again_on(self, rows: Rows) -> "Choice":
        """The same way of choosing on other rows, with any limit on a count in proportion to them."""
        return Choice.of(self.recipe.scaled((rows.curve.positives + rows.curve.negatives) / self.confusion.total), rows)

    @cached_property
    def own_segments(self) -> tuple[Outcome, ...]:
        """The outcome in each segment that the rule itself tells apart."""
        parts = self.rows.by_segment() if self.recipe.per and isinstance(self.rows, LoadedRows) else {}
        return tuple(self.outcome_on(rows, name) for name, rows in parts.items())

    @cached_property
    def by(self) -> tuple[Outcome, ...]:
        """The outcome in each of the segments that a `Study` was asked for."""
        return tuple(self._with_own_best(self.outcome_on(rows, name)) for name, rows in self.groups)

    @property
    def segments(self) -> tuple[Outcome, ...]:
        """An `Outcome` for each segment of `per`, or else of a study's `by`, with its `name` and `own` best choice."""
        return self.own_segments or self.by

    @cached_property
    def gap(self) -> new_data.Gap | None:
        """With `equal`, the difference between the segments with the highest and the lowest figure."""
        rows, equal = self.rows, self.recipe.equal
        return new_data.Gap.of(equal, rows, self.own_segments) if equal and isinstance(rows, LoadedRows) else None

    @property
    def test(self) -> Curve | None:
        """The curve of the test rows."""
        return self.on_test.curve if self.on_test else None

    @cached_property
    def on_test(self) -> Outcome | None:
        """The outcome on a study's test rows."""
        return self._with_own_best(self.outcome_on(self.test_rows, "the test rows")) if self.test_rows else None

    def tested(self, data: Any) -> "Study":
        """The same with `on_test`: what the rule gives on another labelled table."""
        from cutwise.study.study import Study

        return Study(self, test=data)

    @property
    def sentence(self) -> str:
        """The answer in words."""
        subject, at = self.curve.subject, self.confusion.restated
        flagging = subject.flagging(self.cutoff) if isinstance(self.policy, Cutoff) else self.condition
        if self.policy == Cutoff(None):
            found = f"misses all {amount(at.positives)} with {subject.outcome}, with no false alarms"
        else:
            found = (
                f"finds {'an estimated ' * bool(self.curve.followed)}{amount(at.tp)} of the {amount(at.positives)} "
                f"with {subject.outcome} ({percent(at.sensitivity)}), "
                f"and wrongly flags {amount(at.fp)} of the other {amount(at.negatives)} ({percent(at.fpr)})"
            )
        where = f"in {self.population}, " if self.population else ""
        return f"Flag {flagging}: {where}this {found}."

    @property
    def condition(self) -> str:
        """Whom the rule flags, in words."""
        return self.policy.condition(self.rows.scorer)

    @property
    def population(self) -> str:
        """With another prevalence, the rows that the figures are for, in words."""
        if self.prevalence is None:
            return ""
        return f"{amount(self.confusion.total)} rows at a prevalence of {100 * self.prevalence:g}%"

    @cached_property
    def interval(self) -> Interval | None:
        """A 95% interval for the population's optimal cut-off. None unless one cut-off was chosen."""
        return locate(self.curve, self.recipe.criterion.problem, self.cutoff) if self.solved.solution else None

    @cached_property
    def nearly_as_good(self) -> NearlyAsGood | None:
        """The cut-offs from `low` to `high` that do almost as well on these rows, and the `roundest` of them."""
        return nearly_as_good(self.curve, self.in_sample, self.cutoff) if self.in_sample else None

    @cached_property
    def rule(self) -> Rule:
        """The choice as a `Rule`, to save or apply."""
        return Rule(rule_file(self))

    @cached_property
    def auc(self) -> Interval:
        """The AUC with its interval."""
        return auc_interval(self.curve, self.auc_method)

    @cached_property
    def auc_by_horizon(self) -> dict[float, Interval]:
        """With follow-up times, the AUC for the event by each of several horizons."""
        followed = self.curve.followed
        return auc_by_horizon(followed, time_marks(followed)) if followed else {}

    @cached_property
    def without_added(self) -> "Choice | None":
        """If the fit tests the added value of some columns, the same choice on the model that lacks them."""
        with suppress(UnattainableError):
            if self.fit and self.fit.added_value:
                return Choice.of(self.recipe, Rows(self.fit.added_value.base))
        return None

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        """A 95% interval for each metric that is defined at the cut-off, by the metric's name."""
        decided, expected = self.here.decided, self.expected.confusion if self.expected else None
        assert decided is not None
        return rate_intervals(decided.curve, decided.rule_in, prevalence=self.prevalence, expected=expected)

    @cached_property
    def table(self) -> Table:
        """The figures at round cut-offs, or at the multiples of `step` if there are few of those."""
        step = self.recipe.criterion.step
        step = step if len(self.curve.grid(step)) <= MOST_TABLE_ROWS else None
        return self.curve.table(step=step, prevalence=self.prevalence)

    @cached_property
    def habit(self) -> "Choice | None":
        """The choice at the usual cut-off of 0.5. None unless the scores are probabilities."""
        return Choice.given(self.curve, 0.5, self.prevalence) if self.curve.seems_probability else None

    @cached_property
    def alternatives(self) -> dict[str, "Choice"]:
        """The choice that each common goal makes without any limits, by the goal's name."""
        recipes = {goal: Recipe.of(goal, prevalence=self.prevalence) for goal in COMMON_GOALS}
        return {goal: Choice._solved(recipe, Rows(self.curve), None) for goal, recipe in recipes.items()}

    @cached_property
    def supported_floors(self) -> dict[Limit, float]:
        """For each floor that was given without a confidence, the one that holds with 95% confidence."""
        if self.confidence or not self.solved.solution:
            return {}
        supported = {}
        for floor in filter(None, map(as_floor, self.limits)):
            name = floor.metric.name
            exact = supported_bound(self.curve.with_unscored_last(), name, self.cutoff)
            supported[floor] = exact if name in ("sensitivity", "specificity") else self.intervals[name].low
        return supported

    @cached_property
    def roc_points(self) -> dict[Limit, Interval]:
        """The ROC curve's specificity at any minimum sensitivity, or its sensitivity at any minimum specificity."""
        floors = [each for each in map(as_floor, self.limits) if each and 0 < each.bound < 1 and self.recipe.is_simple]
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
        return smoothed(self.curve.outline) if self.recipe.criterion.smooth else None

    @property
    def _calibrated(self) -> Curve:
        return self.test if self.test and self.test.has_both_classes else self.curve

    @cached_property
    def calibration(self) -> Calibration | None:
        """For probabilities: that of the test rows if there are any, and else that of these."""
        curve = self._calibrated
        return calibration(curve, prevalence=self.prevalence) if curve.is_probability else None

    @cached_property
    def decision_curve(self) -> DecisionCurve | None:
        """The net benefit, on the same rows."""
        curve = self._calibrated
        return decision_curve(curve, prevalence=self.prevalence) if curve.is_probability else None

    @cached_property
    def other_amounts(self) -> tuple[WhatIf, ...]:
        """With costs or values: the cut-off if each is halved, and if it is doubled."""
        return tuple(self._what_ifs(self.recipe.with_other_amounts()))

    @cached_property
    def other_capacities(self) -> tuple[WhatIf, ...]:
        """Under a ceiling on the rows flagged: the cut-off with half as much room again, twice as much, and any."""
        return tuple(self._what_ifs(self.recipe.with_other_capacities()))

    def _what_ifs(self, changes: Iterator[tuple[str, Recipe, float, str | None]]) -> Iterator[WhatIf]:
        for change, recipe, factor, outcome in changes if self.solved.solution else ():
            with suppress(CutwiseError):
                yield WhatIf(change, Choice.of(recipe, Rows(self.curve)), factor, outcome)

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
        how = f"Goal: {self.recipe.description}" if self.criterion else "The cut-off was given"
        return "\n".join([self.sentence, f"{how}. It gives {figures}.", *self.notes]), grid

    def __repr__(self) -> str:
        return Displayed.__repr__(self) if self.recipe.is_simple else self.text()

    def _repr_html_(self) -> str:
        return (Displayed if self.recipe.is_simple else Shown)._repr_html_(self)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no rows, so all that needs them is worked out first."""
        if not isinstance(self.rows, LoadedRows):
            return vars(self)
        for name in (
            "expected",
            "advantage",
            "boundary",
            "cutoffs",
            "own_segments",
            "gap",
            "by",
            "on_test",
            "without_added",
            "notes",
            "rule",
        ):
            getattr(self, name)
        return vars(self) | {"rows": self.rows.origin, "groups": (), "test_rows": None}
