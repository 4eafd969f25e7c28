"""A policy of more than one cut-off, beside the single one that it has to beat."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import msgspec

from cutwise.core.arrays import Floats
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.goals import Crossing, Goal, Limit
from cutwise.core.metrics import METRICS, Confusion, Metric
from cutwise.core.wording.choosing import unscored_are_missed
from cutwise.core.wording.note import Note
from cutwise.data.frames import as_columns, is_lazy
from cutwise.rule import observing
from cutwise.rule.format import RuleFile
from cutwise.rule.outcome import Outcome
from cutwise.rule.policies import DECISIONS, FLAG, Cutoff, Policy
from cutwise.rule.rule import Rule
from cutwise.scoring.amounts import Amounts
from cutwise.scoring.profiles import Profile
from cutwise.shown import Shown
from cutwise.stats.interval import Interval
from cutwise.stats.rates import rate_intervals
from cutwise.study.choice import Choice
from cutwise.study.making import plan_file
from cutwise.study.pricing import Boundary


@dataclass(frozen=True)
class Pair:
    """What the plan gives on some rows, and what one cut-off gives on the same."""

    plan: Outcome
    single: Outcome


@dataclass(frozen=True)
class Zone:
    """The rows that get one `decision`, with intervals for their `share`, their `risk` and their likelihood ratio."""

    decision: str
    positives: float
    negatives: float
    share: Interval | None
    risk: Interval | None
    likelihood_ratio: Interval | None


@dataclass(frozen=True)
class Segment:
    """One segment's counts under the plan, under one cut-off, and as `expected` under the plan on new rows."""

    name: str
    rows: int
    cutoff: float | None
    confusion: Confusion
    single: Confusion
    expected: Confusion | None
    is_evened: bool


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Plan(Shown):
    """A policy beyond one cut-off: by expected gain, with a grey zone, or by segment. `choose` makes one.

    Attributes:
        policy: What the rule decides, as its file holds it.
        single: The `Choice` of one cut-off for the same goal.
        here: What each gives on these rows: `plan` and `single`, each with its `flagged` counts and any `money`.
        expected: The same on as many new rows, allowing for their having been chosen on these. None if unknown.
        advantage: With amounts for each row, how much better the money is expected to be than one cut-off's.
        segments: With a cut-off for each, their `name`, `cutoff` and `confusion`.
    """

    policy: Policy
    description: str
    single: Choice
    decided: Curve
    here: Pair
    expected: Pair | None
    goal: Goal | None = None
    limits: tuple[Limit, ...] = ()
    confidence: float | None = None
    most_reviewed: float | None = None
    amounts: Amounts | None = None
    takings: Floats | None = None
    profiles: dict[str, Profile] | None = None
    advantage: Interval | None = None
    segments: tuple[Segment, ...] = ()
    equal: Metric | None = None
    boundary: Boundary | None = None
    own_notes: tuple[Note, ...] = ()
    test: Pair | None = None

    @property
    def curve(self) -> Curve:
        return self.single.curve

    @property
    def confusion(self) -> Confusion:
        """The counts of who is flagged."""
        return self.here.plan.flagged

    @property
    def cutoffs(self) -> dict[str, float | None]:
        """Those to "rule_out" and "rule_in", or each segment's. A policy of expected gain has none."""
        if self.segments and not self.policy.ranks_by_gain:
            return {each.name: each.cutoff for each in self.segments}
        return {name: getattr(self.policy, name) for name in ("rule_out", "rule_in") if hasattr(self.policy, name)}

    @property
    def yardstick(self) -> Metric | None:
        """What the plan and one cut-off are compared by, if not by money."""
        if self.amounts or self.goal is None:
            return None
        return METRICS["balanced_accuracy"] if isinstance(self.goal, Crossing) else self.goal.metric

    @cached_property
    def zones(self) -> tuple[Zone, ...]:
        """With a grey zone: the rows that get "yes", "review" and "no"."""

        def zone(code: float) -> Zone:
            curve = self.decided.recoded(self.decided.tally, lambda codes: (codes == code) * FLAG)
            at, found = curve.at(FLAG), rate_intervals(curve, FLAG)
            return Zone(DECISIONS[code], at.tp, at.fp, *map(found.get, ("flag_rate", "precision", "lr_positive")))

        return tuple(map(zone, DECISIONS)) if self.policy.reviews else ()

    @property
    def notes(self) -> tuple[Note, ...]:
        """All that the user should know, as sentences."""
        found = self.curve.with_unscored(self.here.plan.resolved).sensitivity
        unscored = [unscored_are_missed(found)] if self.curve.subject.left_out.positives and not self.single.fit else []
        return (*self.curve.notes, *unscored, *self.own_notes)

    @cached_property
    def rule(self) -> Rule:
        """The plan as a `Rule`, to save or apply."""
        return Rule(plan_file(self))

    def tested(self, data: Any) -> "Plan":
        """The same with `test`: what the plan and one cut-off give on other labelled rows."""
        source, terms = data if is_lazy(data) else as_columns(data), self.rule.terms
        single = msgspec.structs.replace(terms, policy=Cutoff(self.single.cutoff), amounts=self.amounts)
        return replace(self, test=Pair(_outcome_on(terms, source), _outcome_on(single, source)))


def _outcome_on(rule: RuleFile, source: Any) -> Outcome:
    table = observing.table_of(source)
    observed = table.observed(rule, observing.roles_in(rule, source, None, None, None, False))
    if observed.decided is None:
        raise CutwiseError(f"The test rows have no labels in a column {rule.labels.column!r}.")
    outcome, amounts = Outcome.of(observed.decided), rule.pricing
    if amounts is None:
        return outcome
    return replace(
        outcome,
        money=amounts.total(outcome.resolved, outcome.reviewed.flagged)
        if observed.takings is None
        else observed.takings[0].sum(),
    )
