"""A cut-off for each of many labels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError, UnattainableError
from cutwise.core.goals import Crossing, Limit, Payoff, Value
from cutwise.core.metrics import COUNTS, METRICS, Confusion, Metric
from cutwise.core.search import Problem
from cutwise.core.wording import choosing as wording
from cutwise.core.wording.note import Note
from cutwise.criterion import Criterion
from cutwise.data.curves import curve_like
from cutwise.data.each import Curves
from cutwise.data.frames import as_columns, is_lazy
from cutwise.rule.format import FORMAT, RuleSet
from cutwise.rule.many import Rules
from cutwise.shown import Shown
from cutwise.stats.floors import as_floor
from cutwise.study.choice import Choice

MICRO_F1 = "micro_f1"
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
    yardstick: Metric
    is_micro: bool = False
    test: list[Confusion] | None = None

    @property
    def cutoffs(self) -> dict[Any, float | None]:
        """A dict from label to cut-off, in the columns' order."""
        return {label: each.cutoff for label, each in self.choices.items()}

    def overall(self, counts: list[Confusion]) -> float | None:
        """The yardstick of all labels together if `is_micro`, and else its mean over those with both classes."""
        if self.is_micro:
            return self.yardstick(_together(counts))  # type: ignore[no-any-return]
        return float(np.mean([self.yardstick(each) or 0 for each in counts if each.positives and each.negatives]))

    @cached_property
    def expected(self) -> list[Confusion] | None:
        """Each label's counts on as many new rows. None past 100 labels."""
        if len(self.choices) > MOST_CROSS_VALIDATED:
            return None
        return [each.expected or each.confusion for each in self.choices.values()]

    def tested(self, data: Any) -> "Choices":
        """The same with `test`: each label's counts on another table that has the same columns."""
        source = data if is_lazy(data) else as_columns(data)
        pairs = ((each, curve_like(each.curve, source)) for each in self.choices.values())
        counts = [
            curve.with_unscored(curve.at(each.cutoff, prevalence=each.prevalence if curve.has_both_classes else None))
            for each, curve in pairs
        ]
        return replace(self, test=counts)

    @cached_property
    def single(self) -> tuple[float, list[Confusion]] | None:
        """The best of about 200 cut-offs for all labels alike, and its counts. None if there are limits."""
        if any(each.limits for each in self.choices.values()) or self.unmet:
            return None
        curves = list(self.curves.values())
        marks = np.concatenate([each.rows(each.landmarks(40)).cutoffs[1:] for each in curves])
        candidates = np.unique(np.quantile(marks, np.linspace(0, 1, 200), method="nearest"))
        prevalence = next(iter(self.choices.values())).prevalence
        tables = [each.table(candidates, prevalence=prevalence).confusion for each in curves]
        values = (
            self.yardstick(_together(tables))
            if self.is_micro
            else np.nansum([self.yardstick(each) for each in tables], 0)
        )
        best = int(np.nanargmax(values if self.yardstick.better == "higher" else -values))
        return float(candidates[best]), [each[best] for each in tables]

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


def by_criterion(curves: Curves, criterion: Criterion) -> Choices:
    choices, unmet = {}, {}
    for label, curve in curves.items():
        try:
            choices[label] = _supported(curve, criterion)
        except UnattainableError as error:
            choices[label], unmet[label] = Choice.given(curve, None, None), str(error)
    goal = criterion.problem.goal
    yardstick = METRICS["balanced_accuracy"] if isinstance(goal, Crossing) else goal.metric
    return Choices(curves, choices, unmet, criterion.description, yardstick)


def given(curves: Curves, cutoff: float, prevalence: float | None, payoff: Payoff | None) -> Choices:
    choices = {
        label: Choice.given(curve, cutoff, prevalence if curve.has_both_classes else None, payoff)
        for label, curve in curves.items()
    }
    return Choices(curves, choices, {}, "a given cut-off", payoff.metric if payoff else METRICS["f1"])


def for_micro_f1(curves: Curves, criterion: Criterion) -> Choices:
    """Exact, by Dinkelbach's method: at the best F, each label flags where its risk passes F / 2."""
    if criterion.problem.limits:
        raise CutwiseError(f"{MICRO_F1} joins the labels, so it takes no limit for each.")
    level = -1.0
    found = by_criterion(curves, criterion)
    while (reached := _together([each.confusion for each in found.choices.values()]).f1 or 0) > level:
        level, goal = reached, Value(tp=1 - reached / 2, fp=-reached / 2)
        found = by_criterion(curves, replace(criterion, problem=Problem(goal, (), criterion.problem.prevalence)))
    return replace(found, description="the highest F1 of all labels together", yardstick=METRICS["f1"], is_micro=True)


def _supported(curve: Curve, criterion: Criterion) -> Choice:
    """The choice, unless the label is too rare for a floor to mean anything."""
    if not curve.has_both_classes:
        raise UnattainableError(f"It has no {'negatives' if curve.positives else 'positives'}.")
    problem, row = criterion.problem, (curve.positives + curve.negatives) / curve.subject.rows
    floors = [floor for floor in map(as_floor, problem.limits) if floor and floor.bound]
    for floor in floors:
        # A cut-off under all of n positives finds n / (n + 1) of new ones, on average.
        cases = {"sensitivity": curve.positives, "specificity": curve.negatives}.get(floor.metric.name, np.inf) / row
        if cases < 2 or (floor.bound < 1 and cases / (cases + 1) < floor.bound - 1e-12):
            raise UnattainableError(f"It is too rare for {floor}, with {cases:.0f} to go by.")
    choice = Choice.by_criterion(curve, criterion)
    cells = {_RESTS_ON[floor.metric.name] for floor in floors}
    if all(getattr(choice.confusion, cell) > row for cell in cells):
        return choice
    several = tuple(Limit(COUNTS[cell], 2 * row, is_floor=True) for cell in sorted(cells))
    try:
        return Choice.by_criterion(
            curve, replace(criterion, problem=replace(problem, limits=(*problem.limits, *several)))
        )
    except UnattainableError:
        raise UnattainableError("Only a cut-off that rests on one row meets the floor.") from None
