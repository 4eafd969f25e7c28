"""A rule for whom to act on, with what it gains and how far to trust that."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError, UnattainableError
from cutwise.core.progress import Progress
from cutwise.core.text import amount
from cutwise.core.wording import uplift as wording
from cutwise.core.wording.note import Note
from cutwise.core.wording.options import option
from cutwise.data.frames import names_of
from cutwise.data.periods import periods_of
from cutwise.data.segmenting import By, groupings
from cutwise.model.bases import Form
from cutwise.model.features import Feature, Training
from cutwise.model.folds import FOLDS, MOST_REPEATS
from cutwise.model.uplift import predictors_of_treatment
from cutwise.model.uplift_fit import UpliftFit
from cutwise.rule.gain import Gain, stakes_of
from cutwise.rule.policies import Cutoff, Everyone, Policy
from cutwise.rule.rule import Rule
from cutwise.scoring.amounts import ActionValues
from cutwise.shown import Shown
from cutwise.stats.interval import Interval
from cutwise.stats.uplift import Stakes
from cutwise.study.backtest import MOST_REFITS
from cutwise.study.recipe import Recipe
from cutwise.study.rows import LoadedRows, Rows
from cutwise.study.rule_file import action_rule_file
from cutwise.study.uplift.rows import ExperimentRows
from cutwise.study.uplift.slips import likely_slips
from cutwise.study.uplift.solving import flags_by_risk, solve

VALIDATED_ROWS = 100_000
"""Cross-validation is repeated, up to `MOST_REPEATS` times, until about this many rows have been held out."""
POINTS = 40
NOBODY = Cutoff(None)


@dataclass(frozen=True, eq=False, repr=False)
class UpliftChoice(Shown):
    """Whom to act on, by an experiment in which a random part of the rows was treated. `choose` makes one.

    A gain is what acting on the flagged rows earns beyond acting on nobody. `Study` adds the gains `by` segment,
    `on_test` rows and in a `backtest`.
    """

    recipe: Recipe
    rows: LoadedRows
    values: ActionValues
    policy: Policy
    _: KW_ONLY
    why_nobody: Note | None = None
    """Why the rule acts on nobody, although another rule gains in this file."""
    by: tuple[Gain, ...] = ()
    on_test: Gain | None = None
    backtest: tuple[Gain, ...] = ()
    """The gain in each period, of the rule that was chosen on the periods before it."""

    @staticmethod
    def of(recipe: Recipe, source: Rows) -> "UpliftChoice":
        """The choice that a recipe makes. If its rule is not expected to gain on new rows, it acts on nobody."""
        recipe.require_an_action(source.curve.subject.treated)
        assert recipe.payoff is not None
        origin = ExperimentRows(source.curve)
        rows = origin.loaded(recipe.amount_columns, recipe.per)
        values = ActionValues.of(recipe.payoff, rows.table, rows.sample.subject.codes)
        if isinstance(source.curve, UpliftFit) and stakes_of(rows.sample, rows.backend, values).outcome.mean() < 0:
            rows = replace(origin, prevents=True).loaded(recipe.amount_columns, recipe.per)
        best = UpliftChoice(recipe, rows, values, solve(recipe, rows, values))
        may_give_way = not recipe.given and best.policy != NOBODY and recipe.flags_allowed(1)[0] <= 0
        if not (may_give_way and best.expected and best.expected.value <= 0):
            return best
        gain = amount(best.here.money.value if best.here.money else None)
        return replace(best, policy=NOBODY, why_nobody=wording.no_gain_on_new_rows(best.condition, gain))

    @property
    def curve(self) -> Curve:
        """The ROC curve of the controls."""
        return self.rows.origin.curve

    @property
    def fit(self) -> UpliftFit | None:
        """The model of the effect, if the rule has one."""
        return self.curve if isinstance(self.curve, UpliftFit) else None

    @property
    def cutoff(self) -> float | None:
        """The cut-off of a rule that has just one. None acts on nobody, and the last score acts on everyone."""
        if isinstance(self.policy, Everyone):
            return self.rows.curve.score_range[self.rows.sample.subject.lower_is_positive]
        if not isinstance(self.policy, Cutoff):
            raise AttributeError("This rule has no single cut-off. See its policy.")
        return self.policy.cutoff

    @property
    def condition(self) -> str:
        """Whom the rule acts on, in words."""
        condition = self.policy.condition(self.rows.scorer)
        return condition if self.policy in (NOBODY, Everyone()) else f"rows with {condition.removeprefix('rows with ')}"

    @cached_property
    def predictors_of_treatment(self) -> tuple[str, ...]:
        """The columns in which the treated rows differ from the controls. If there are any, no effect is promised."""
        return self.fit.predictors_of_treatment if self.fit else self._predictors_in(self.rows)

    def _predictors_in(self, rows: LoadedRows) -> tuple[str, ...]:
        sample = rows.sample
        numbers = {each.column: each.on(rows.backend) for each in rows.scorer.features}
        numbers |= {each.column: each.on(rows.backend) for each in self.values.columns.values()}
        features = [Feature(name, values) for name, values in numbers.items()]
        if rows.segments.column:
            features.append(Feature(rows.segments.column, rows.segments.codes, rows.segments.levels))
        every = Training.of(features, sample)
        every = every if sample.counts is None else every.on(np.repeat(np.arange(len(every)), sample.counts))
        return tuple(predictors_of_treatment(every, Form(curved=True)))

    @cached_property
    def stakes(self) -> Stakes:
        return stakes_of(self.rows.sample, self.rows.backend, self.values)

    def gain_on(self, rows: LoadedRows, name: str = "") -> Gain:
        """What the rule gains on some rows. A model's gain on its own rows is cross-validated."""
        stakes = stakes_of(rows.sample, rows.backend, self.values)
        gain = Gain.of(stakes, rows.honest.flags(self.policy), name)
        return replace(gain, flagged=float(rows.sample.people @ rows.flags(self.policy)))

    @cached_property
    def here(self) -> Gain:
        """What the rule gains in the rows that it was chosen on, which flatter it."""
        return Gain.of(self.stakes, self.rows.flags(self.policy))

    @cached_property
    def _held_out_flags(self) -> list[Floats]:
        """For each repeat of a cross-validation, each row's flag from a rule that never saw the row's outcome."""
        rows, held_out = self.rows, self.fit and self.fit.held_out
        if self.policy == NOBODY or (self.recipe.given and not held_out):
            return [rows.flags(self.policy)]
        if held_out:
            # A model's cut-off depends only on the effects that it predicts.
            repeats = map(rows.measured_by, held_out.effects)
            return [each.flags(solve(self.recipe, each, self.values)) for each in repeats]
        (ordered, order), found = rows.in_order(), []
        for repeat in range(min(max(VALIDATED_ROWS // len(order), 1), MOST_REPEATS)):
            flags = np.zeros(len(order))
            for held in ordered.folds(FOLDS, seed=repeat):
                rest = ordered.where(~held)
                with suppress(UnattainableError):
                    policy = solve(self.recipe.scaled(rest.sample.people.sum() / self.here.rows), rest, self.values)
                    flags[held] = ordered.where(held).flags(policy)
            found.append(np.bincount(order, flags) / np.bincount(order))
        return found

    def _expected_over(self, other_flags: Floats | None) -> Interval | None:
        if self.predictors_of_treatment:
            return None
        gains = [gain for flags in self._held_out_flags if (gain := self.stakes.gain(flags, other_flags))]
        own = self.stakes.gain(self.rows.flags(self.policy), other_flags)
        if not (gains and own):
            return None
        value = float(np.mean([each.value for each in gains]))
        reach = max(own.high - own.value, float(np.mean([each.high - each.value for each in gains])))
        return Interval(value, value - reach, value + reach, own.method)

    @cached_property
    def expected(self) -> Interval | None:
        """The gain to expect on as many new rows, allowing for the rule having been chosen on these."""
        return self._expected_over(None)

    @cached_property
    def everyone(self) -> Gain:
        """The gain of acting on every row."""
        return Gain.of(self.stakes, np.ones(len(self.rows.measure)))

    @cached_property
    def over_everyone(self) -> Interval | None:
        """How much more the rule is expected to gain than acting on every row."""
        return self._expected_over(np.ones(len(self.rows.measure)))

    @cached_property
    def _risks(self) -> Floats:
        held_out = self.fit and self.fit.held_out
        return held_out.risks if held_out else self.rows.sample.subject.sign * self.rows.measure

    @cached_property
    def _flags_by_risk(self) -> Floats:
        return flags_by_risk(self.recipe, self.stakes, self._risks)

    @cached_property
    def by_risk(self) -> Gain:
        """The gain of acting where the outcome is likely enough to pay for an action that always worked."""
        return Gain.of(self.stakes, self._flags_by_risk)

    @cached_property
    def over_risk(self) -> Interval | None:
        """How much more the rule is expected to gain than acting by risk."""
        return self._expected_over(self._flags_by_risk)

    @cached_property
    def gain_curve(self) -> tuple[Gain, ...]:
        """The cumulative gain (Qini) curve: the gain of acting on the first rows in the rule's order, for ever more
        rows.
        """
        rows = self.rows.honest
        return tuple(self._cumulative(self.policy.priority(rows.scorer, rows.backend, rows.measure)))

    @cached_property
    def gain_curve_by_risk(self) -> tuple[Gain, ...]:
        """The same in order of risk, where a model gives another order."""
        return tuple(self._cumulative(self._risks)) if self.fit else ()

    def _cumulative(self, priorities: Floats) -> Iterator[Gain]:
        marks = np.quantile(priorities, np.linspace(0, 1, POINTS + 1)[:-1], method="lower")
        if isinstance(self.policy, Cutoff) and not self.fit:
            marks = np.append(marks, priorities[self.rows.flags(self.policy) > 0].min(initial=np.inf))
        for mark in np.unique(np.append(marks, np.inf))[::-1]:
            if (gain := Gain.of(self.stakes, (priorities >= mark) * 1.0)).money:
                yield gain

    @cached_property
    def own_segments(self) -> tuple[Gain, ...]:
        """The gain in each segment that the rule itself tells apart."""
        parts = self.rows.by_segment() if self.recipe.per else {}
        return tuple(self.gain_on(rows, name) for name, rows in parts.items())

    @property
    def segments(self) -> tuple[Gain, ...]:
        """The gain in each segment of `per`, or else of a study's `by`."""
        return self.own_segments or self.by

    def studied(
        self,
        by: By = (),
        test: Any = None,
        period: str | None = None,
        progress: Progress = lambda stage: None,
    ) -> "UpliftChoice":
        """The same with its gains by segment, on a test table and in a backtest. `Study` does this too."""
        segments = [
            self.gain_on(rows, name)
            for columns in groupings(by, names_of(self.rows.origin.table))
            for name, rows in self.rows.split(columns).items()
        ]
        return replace(
            self,
            by=tuple(segments) or self.by,
            on_test=self.on_test if test is None else self._gain_on_test(self.rows.like(test)),
            backtest=tuple(self._trials(period, progress)) if period else self.backtest,
        )

    def _gain_on_test(self, rows: LoadedRows) -> Gain:
        if not self.predictors_of_treatment and (columns := self._predictors_in(rows)):
            raise CutwiseError(f"The test rows cannot measure the gain. {wording.not_random(columns, False)}")
        return self.gain_on(rows)

    def tested(self, data: Any) -> "UpliftChoice":
        """The same with `on_test`: what the rule gains in another experiment."""
        return self.studied(test=data)

    def _trials(self, period: str, progress: Progress) -> Iterator[Gain]:
        origin = self.rows.origin
        periods = periods_of(origin.table, period)
        if self.fit and periods.column in self.fit.model.inputs:
            raise CutwiseError(f"{periods.column!r} is a feature, but will not recur. Give fit {option('period')} too.")
        for place in range(max(len(periods.names) - MOST_REFITS, 1) if self.fit else 1, len(periods.names)):
            progress(f"Trying {periods.names[place]}")
            with suppress(CutwiseError):
                past = origin.anew(periods.rows(0, place))
                chosen = UpliftChoice.of(self.recipe.scaled(past.curve.subject.rows / self.curve.subject.rows), past)
                gain = chosen.gain_on(chosen.rows.like(periods.rows(place, place + 1)), periods.names[place])
                yield replace(gain, column=periods.column)

    @cached_property
    def rule(self) -> Rule:
        """The choice as a `Rule`, to save or apply."""
        return Rule(action_rule_file(self))

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        """All that the user should know, as sentences. Each has a `code` and `fields` too."""
        subject, columns = self.rows.sample.subject, self.predictors_of_treatment
        notes = [
            wording.not_random(columns, self.fit is not None) if columns else None,
            self.why_nobody,
            *(() if columns else likely_slips(self)),
            *self.curve.subject.notes,
            subject.left_out.note if subject.left_out.total else None,
            *(note for note in self.rows.curve.notes if note.code in ("clustered", "followed_up", "censoring_assumed")),
            wording.amounts_only_price() if self.values.columns and not self.fit else None,
        ]
        return tuple(filter(None, notes))

    def __reduce__(self) -> Any:
        raise CutwiseError(
            "This choice holds the experiment's rows, so it is not pickled. Save its rule, or to_dict()."
        )
