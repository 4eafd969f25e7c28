"""A rule for each of many labels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from cutwise.core.errors import CutwiseError, UnattainableError
from cutwise.core.goals import Limit, Value
from cutwise.core.metrics import COUNTS, METRICS, Confusion, Metric
from cutwise.core.wording import choosing as wording
from cutwise.core.wording.note import Note
from cutwise.data.each import Curves
from cutwise.data.frames import as_columns, is_lazy
from cutwise.rule.format import FORMAT, RuleSet
from cutwise.rule.many import Rules
from cutwise.rule.outcome import Outcome
from cutwise.shown import Shown
from cutwise.stats.floors import as_floor
from cutwise.study.choice import Choice
from cutwise.study.recipe import MICRO_F1, Recipe
from cutwise.study.rows import Rows

MOST_CROSS_VALIDATED = 100
_RESTS_ON = {"sensitivity": "tp", "precision": "tp", "specificity": "tn", "npv": "tn"}


@dataclass(frozen=True, eq=False, repr=False)
class Choices(Shown):
    """A `Choice` for each label, from `choose` on the curves of `roc_each`.

    A label among the `unmet`, which has the reason, cannot support its goal. Its cut-off is None, and flags nobody.
    """

    curves: Curves
    choices: dict[Any, Choice]
    unmet: dict[Any, str]
    description: str
    metric: Metric
    is_micro: bool = False

    @staticmethod
    def of(recipe: Recipe, curves: Curves, data: Any = None) -> "Choices":
        """The choice that a recipe makes for each label."""
        if recipe.pools_labels:
            return _for_micro_f1(replace(recipe, pools_labels=False), curves, data)
        choices, unmet = {}, {}
        for label, curve in curves.items():
            try:
                choices[label] = _supported(recipe, Rows(curve, data))
            except UnattainableError as error:
                choices[label], unmet[label] = (
                    replace(Choice.given(curve, None, None), rows=Rows(curve, data)),
                    str(error),
                )
        metric = METRICS["f1"] if recipe.given and not recipe.payoff else recipe.baseline_metric
        return Choices(curves, choices, unmet, recipe.description, metric)

    @property
    def cutoffs(self) -> dict[Any, Any]:
        """A dict from label to cut-off, in the columns' order. A richer rule has a dict of its own `cutoffs`."""
        return {label: each.cutoffs.get("cutoff", each.cutoffs) for label, each in self.choices.items()}

    def figure(self, outcome: Outcome) -> float | None:
        """One label's money, or else the goal's figure."""
        if self.metric.name not in ("cost", "value"):
            return self.metric(outcome.confusion)  # type: ignore[no-any-return]
        return outcome.money

    def overall(self, outcomes: list[Outcome]) -> float | None:
        """The figure of all labels together if `is_micro`, and else its mean over those with both classes."""
        if self.is_micro:
            return self.metric(_together([each.confusion for each in outcomes]))  # type: ignore[no-any-return]
        return float(np.mean([self.figure(each) or 0 for each in outcomes if each.positives and each.negatives]))

    @property
    def here(self) -> list[Outcome]:
        """Each label's outcome on the rows that it was chosen on."""
        return [each.here for each in self.choices.values()]

    @cached_property
    def expected(self) -> list[Outcome] | None:
        """Each label's counts on as many new rows. None past 100 labels."""
        if len(self.choices) > MOST_CROSS_VALIDATED:
            return None
        return [each.best_estimate for each in self.choices.values()]

    @cached_property
    def test(self) -> list[Outcome] | None:
        """Each label's outcome on any test rows. Those without a score count as not flagged."""
        outcomes = filter(None, (each.on_test for each in self.choices.values()))
        return [
            replace(each, confusion=each.curve.with_unscored(each.confusion)) for each in outcomes if each.curve
        ] or None

    def tested(self, data: Any) -> "Choices":
        """The same with `test`: each label's outcome on another table that has the same columns."""
        source = data if is_lazy(data) else as_columns(data)
        return replace(self, choices={label: each.tested(source) for label, each in self.choices.items()})

    @cached_property
    def single(self) -> tuple[float, list[Outcome]] | None:
        """The best one cut-off for all labels, out of about 200, and its counts. None if there are limits."""
        if self.unmet or any(each.limits or not each.recipe.is_simple for each in self.choices.values()):
            return None
        curves = list(self.curves.values())
        marks = np.concatenate([each.rows(each.landmarks(40)).cutoffs[1:] for each in curves])
        candidates = np.unique(np.quantile(marks, np.linspace(0, 1, 200), method="nearest"))
        first = next(iter(self.choices.values()))
        tables = [each.table(candidates, prevalence=first.prevalence).confusion for each in curves]
        values = (
            self.metric(_together(tables)) if self.is_micro else np.nansum([self.metric(each) for each in tables], 0)
        )
        best = int(np.nanargmax(values if self.metric.better == "higher" else -values))
        return float(candidates[best]), [
            Outcome(each[best], each[best], amounts=first.amounts).priced() for each in tables
        ]

    @property
    def notes(self) -> tuple[Note, ...]:
        """All that the user should know, as sentences."""
        common = set.intersection(*(set(each.notes) for each in self.curves.values()))
        notes = [
            each if each in common else wording.about(str(label), each)
            for label, curve in self.curves.items()
            for each in curve.notes
        ]
        unmet = [wording.labels_without_a_cutoff(list(map(str, self.unmet)))] if self.unmet else []
        notes += [wording.about(str(label), each.why_single) for label, each in self.choices.items() if each.why_single]
        return (*self.curves.notes, *unmet, *dict.fromkeys(notes))

    @cached_property
    def rule(self) -> Rules:
        """All labels' rules as one, to save or apply."""
        rules = {}
        for label, each in self.choices.items():
            # Micro F1 is found by way of amounts, which are nothing to promise.
            choice = Choice.given(each.curve, each.cutoff, each.prevalence) if self.is_micro else each
            rules[str(label)] = msgspec.structs.replace(choice.rule.terms, goal=self.description)
        return Rules(RuleSet(FORMAT, rules))


def _together(counts: list[Confusion]) -> Confusion:
    return Confusion(*(sum(cell) for cell in zip(*(each.restated.counts for each in counts), strict=True)))


def _for_micro_f1(recipe: Recipe, curves: Curves, data: Any) -> Choices:
    """Exact, by Dinkelbach's method: at the best F, each label flags where its risk passes F / 2."""
    if recipe.limits or not recipe.is_simple:
        raise CutwiseError(
            f"{MICRO_F1} is one figure for all the labels together, so it cannot go with a limit, a grey zone or "
            "segments."
        )
    level = -1.0
    found = Choices.of(recipe, curves, data)
    while (reached := _together([each.confusion for each in found.choices.values()]).f1 or 0) > level:
        level = reached
        found = Choices.of(recipe.with_problem(goal=Value(tp=1 - reached / 2, fp=-reached / 2)), curves, data)
    return replace(found, description="the highest F1 of all labels together", metric=METRICS["f1"], is_micro=True)


def _supported(recipe: Recipe, rows: Rows) -> Choice:
    """The choice, unless the label is too rare for a minimum to mean anything."""
    curve = rows.curve
    if recipe.given and (curve.has_both_classes or not recipe.reads_columns):
        return Choice.of(recipe if curve.has_both_classes else recipe.with_problem(prevalence=None), rows)
    if not curve.has_both_classes:
        raise UnattainableError(f"It has no {'negatives' if curve.positives else 'positives'}.")
    row = (curve.positives + curve.negatives) / curve.subject.rows
    floors = [floor for floor in map(as_floor, recipe.limits) if floor and floor.bound]
    for floor in floors:
        # A cut-off under all of n positives finds n / (n + 1) of new ones, on average.
        cases = {"sensitivity": curve.positives, "specificity": curve.negatives}.get(floor.metric.name, np.inf) / row
        if cases < 2 or (floor.bound < 1 and cases / (cases + 1) < floor.bound - 1e-12):
            raise UnattainableError(
                f"The label is too rare to show {floor}: only {cases:.0f} rows bear on that figure."
            )
    choice = Choice.of(recipe, rows)
    cells = {_RESTS_ON[floor.metric.name] for floor in floors}
    if choice.policy.reviews or all(getattr(choice.confusion, cell) > row for cell in cells):
        return choice
    several = tuple(Limit(COUNTS[cell], 2 * row, is_floor=True) for cell in sorted(cells))
    try:
        return Choice.of(recipe.with_problem(limits=(*recipe.limits, *several)), rows)
    except UnattainableError:
        raise UnattainableError("Only a cut-off that rests on a single row meets the minimum.") from None
