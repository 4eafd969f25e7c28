"""Saved rules, judged on the same labelled rows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.columns import Subset
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.goals import Payoff
from cutwise.core.labels import meaning
from cutwise.core.sample import Sample
from cutwise.core.sampling import take_sample
from cutwise.core.wording import methods
from cutwise.core.wording import rules as wording
from cutwise.core.wording.choosing import about
from cutwise.core.wording.note import Note
from cutwise.data.curves import collected
from cutwise.data.frames import as_columns, is_lazy
from cutwise.data.subjects import Clustering
from cutwise.data.timing import Time
from cutwise.rule.observing import roles_in
from cutwise.rule.outcome import Decided, Outcome
from cutwise.rule.policies import DECISIONS, FLAG, REVIEW
from cutwise.rule.rule import Rule
from cutwise.scoring.amounts import Amounts, as_takings
from cutwise.scoring.backend import InMemory
from cutwise.shown import Shown
from cutwise.stats.interval import Interval, z_for
from cutwise.study.new_data import reach_of_total

BURDENS = ("missed", "false_alarms", "reviewed")


@dataclass(frozen=True)
class Change:
    """The rows that the first rule decides as `before` and the other rule as `after`."""

    before: str
    after: str
    positives: float
    negatives: float


@dataclass(frozen=True)
class Challenge:
    """A `rule` set against the first one, with the `changes` of decision.

    `differences` has this rule's total less the first rule's, with a paired 95% interval: for "errors", "missed",
    "false_alarms", "reviewed" and any "money". `better` names the rule that is clearly better, if one is.
    """

    rule: str
    differences: dict[str, Interval]
    changes: tuple[Change, ...]
    better: str | None


@dataclass(frozen=True, repr=False)
class RuleComparison(Shown):
    """Each rule's `outcomes` on the same rows, and the `challenges` of the later rules to the first."""

    outcomes: dict[str, Outcome]
    challenges: tuple[Challenge, ...]
    amounts: Amounts | None
    notes: tuple[Note, ...]

    @property
    def use(self) -> str | None:
        """The rule to use: the best of those that clearly beat the first, or the first if it clearly beats them all."""
        first = next(iter(self.outcomes))
        winners = [each for each in self.challenges if each.better == each.rule]
        if not winners:
            return first if all(each.better for each in self.challenges) else None
        figure, sign = ("money", self.amounts.sign) if self.amounts else ("errors", -1)
        return max(winners, key=lambda each: sign * each.differences[figure].value).rule


def compare_rules(
    rules: Mapping[str, Rule],
    data: Any,
    label: str | None = None,
    *,
    amounts: Payoff | None = None,
    counts: str | None = None,
    weights: str | None = None,
    cluster: Clustering = None,
    time: Time = None,
    horizon: float | None = None,
) -> RuleComparison:
    """Judge saved rules on the same labelled rows, and say which to use. Each later rule is set against the first.

    With costs or values, the money decides. Without them, a rule is better only if it clearly has fewer misses, false
    alarms or reviews, and has more of none.

    Args:
        rules: Two or more, by name, as in {"old": Rule.load("old.json"), "new": choice.rule}.
        data: A table with the labels and every column that the rules read.
        label: The column of true outcomes, if it is not named as in the last rule.
        amounts: The `Cost` or `Value` by which to judge all the rules. By default, the last rule's that has any.
        counts: As in `Rule.check`, and so are `weights`, `cluster`, `time` and `horizon`.
    """
    _refuse_unlike(rules, label)
    source = data if is_lazy(data) else as_columns(data)
    roles = roles_in(list(rules.values())[-1].terms, source, label, counts, weights, cluster, time, horizon)
    own = [each.terms.pricing for each in rules.values() if each.terms.pricing]
    priced = amounts.columns if amounts else [each.column for pricing in own for each in pricing.features]
    inputs = [name for each in rules.values() for name in each.inputs]
    table = collected(source, [roles.label, *roles.columns[2:], *inputs, *priced])
    decisions = {name: rule.decide(table) for name, rule in rules.items()}
    sample = take_sample(table, replace(roles, lower_is_positive=False), np.zeros(len(table)))
    kept = sample.places_among(len(table))
    rows = InMemory(Subset(table, kept))
    pricing = Amounts.of(amounts, table) if amounts else own[-1] if own else None
    flags = {name: np.nan_to_num(each.flags)[kept] for name, each in decisions.items()}
    judged = {name: _Judged.of(sample, rows, each, pricing) for name, each in flags.items()}
    first, *others = rules
    notes = [about(name, each.count.surprises) for name, each in decisions.items() if each.count.surprises]
    if pricing and not amounts and len({each.words for each in own}) + (len(own) < len(rules)) > 1:
        notes.append(wording.judged_by_one_set_of_amounts(pricing.words))
    if any((each == REVIEW).any() for each in flags.values()):
        notes.append(wording.reviews_count_as_right(is_free=bool(pricing and pricing.review is None)))
    challenges = tuple(_challenge(sample, pricing, (first, judged[first]), (name, judged[name])) for name in others)
    outcomes = {name: replace(each.outcome, name=name) for name, each in judged.items()}
    return RuleComparison(outcomes, challenges, pricing, (*sample.subject.notes, *notes))


def _refuse_unlike(rules: Mapping[str, Rule], label: str | None) -> None:
    if not isinstance(rules, Mapping) or len(rules) < 2:
        raise CutwiseError("A comparison needs two or more rules, each under its own name.")
    if not all(isinstance(each, Rule) for each in rules.values()):
        raise CutwiseError("Only rules of one label can be compared. For many labels, check each rule instead.")
    sought = {name: each.terms.labels for name, each in rules.items()}
    if label is None and len({(each.column.casefold(), meaning(each.positive)) for each in sought.values()}) > 1:
        named = "; ".join(f"{name} finds {each.column} = {each.positive}" for name, each in sought.items())
        raise CutwiseError(f"The rules look for different outcomes: {named}. If these are the same, name the label.")


@dataclass(frozen=True, eq=False)
class _Judged:
    """A rule's `flags` and their `outcome`.

    `stakes` has what each row adds to a total if it is positive, and if not.
    """

    flags: Floats
    outcome: Outcome
    stakes: dict[str, Floats]

    @classmethod
    def of(cls, sample: Sample, rows: InMemory, flags: Floats, amounts: Amounts | None) -> "_Judged":
        if_positive, sums = np.array([[1.0], [0.0]]), None
        burdens = if_positive * (flags == 0), (1 - if_positive) * (flags == FLAG), np.ones((2, 1)) * (flags == REVIEW)
        stakes = dict(zip(BURDENS, burdens, strict=True)) | {"errors": burdens[0] + burdens[1]}
        if amounts:
            stakes["money"] = amounts.by_row(rows, flags, if_positive, 1.0)
            sums = as_takings(rows.sums(amounts.takings(rows, flags, sample.is_positive * 1.0, sample.masses))[1])
        curve = Curve.of(replace(sample, scores=flags))
        return cls(flags, Outcome.of(Decided(curve, sums=sums), amounts, None, curve), stakes)


def _difference(sample: Sample, stakes: Floats) -> Interval:
    """The total of some differences in the rows' stakes.

    The few rows that differ may happen to include no costly positive, so the variance has one more row of each class.
    """
    by_row, differs = sample.masses * np.where(sample.is_positive, *stakes), stakes.any(axis=0)
    weighted = (stakes if sample.weights is None else stakes * sample.weights)[:, differs]
    unseen = z_for(0.95) * math.sqrt(np.square(weighted).sum() / max(differs.sum(), 1))
    total, reach = float(by_row.sum()), math.hypot(reach_of_total(sample, by_row), unseen)
    return Interval(total, total - reach, total + reach, methods.WALD)


def _challenge(
    sample: Sample, amounts: Amounts | None, first: tuple[str, _Judged], other: tuple[str, _Judged]
) -> Challenge:
    (old_name, old), (new_name, new) = first, other
    differences = {name: _difference(sample, new.stakes[name] - each) for name, each in old.stakes.items()}
    changes = []
    for before, after in ((before, after) for before in DECISIONS for after in DECISIONS if before != after):
        moved = sample.masses * ((old.flags == before) & (new.flags == after))
        if moved.any():
            by_class = (float(moved[each].sum()) for each in (sample.is_positive, ~sample.is_positive))
            changes.append(Change(DECISIONS[before], DECISIONS[after], *by_class))

    def is_better(side: int) -> bool:
        """Whether the later rule is, or with a side of -1 the first."""
        signs = {"money": amounts.sign} if amounts else dict.fromkeys(BURDENS, -1)
        gains = [
            side * sign * np.array([differences[name].value, differences[name].low, differences[name].high])
            for name, sign in signs.items()
        ]
        return any(min(each) > 0 for each in gains) and all(each[0] >= 0 for each in gains)

    return Challenge(
        new_name, differences, tuple(changes), new_name if is_better(1) else old_name if is_better(-1) else None
    )
