"""What a choice or a plan puts into a rule file."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from cutwise.core.arrays import Floats
from cutwise.core.curve import Curve
from cutwise.core.goals import Best, Payoff
from cutwise.core.metrics import METRICS, Confusion
from cutwise.core.segments import BLANK
from cutwise.rule.format import FORMAT, Labels, Promise, RuleFile, Sampled
from cutwise.rule.judging import RISK
from cutwise.rule.outcome import efficiencies
from cutwise.rule.policies import Cutoff
from cutwise.rule.shift import summarise
from cutwise.scoring.amounts import Amounts
from cutwise.scoring.profiles import profile_of_scores
from cutwise.scoring.scorers import ScoreColumn
from cutwise.stats.floors import as_floor
from cutwise.stats.inference import PROPORTIONS, Inference, successes_and_failures
from cutwise.stats.interval import wilson, z_for
from cutwise.stats.money import cell_amounts, money_influence, per_row, spread

if TYPE_CHECKING:
    from cutwise.study.choice import Choice
    from cutwise.study.plan import Plan

MOST_SEGMENTS_PROMISED = 12
_SHARES_BEHIND = {
    **{name: (name,) for name in PROPORTIONS},
    **dict.fromkeys(("f1", "f2", "f0.5", "mcc", "kappa"), ("sensitivity", "precision")),
    "fnr": ("sensitivity",),
    "fpr": ("specificity",),
    "lift": ("precision",),
}
"""The shares by which a goal is checked."""


def rule_file(choice: "Choice") -> RuleFile:
    return _counting_unscored(_of_choice(choice), choice.expected or choice.confusion, choice.curve)


def _counting_unscored(rule: RuleFile, at: Confusion, curve: Curve) -> RuleFile:
    """Rows without a score were left out of the choice, but a check counts them as not flagged. So must the record."""
    every = curve.with_unscored(at)
    if rule.scorer.adds_scores or every == at:
        return rule
    expected = dict(rule.expected)
    for name, value in rule.expected.items():
        cells = next((np.array(each.cells) for each in rule.promises if each.metric == name and each.cells), None)
        if cells is not None:
            expected[name] = (value or 0) + per_row(cells, every) - per_row(cells, at)
        elif value is not None:
            expected[name] = value * at.total / every.total if name.endswith("_rate") else METRICS[name](every)

    def moved(promise: Promise) -> Promise:
        if promise.cases is None:  # A guarantee already counts them.
            return promise
        before, after = rule.expected[promise.metric] or 0, expected[promise.metric] or 0
        if not promise.is_share:
            return replace(promise, bound=promise.bound + after - before)
        ratio = after / before if before else 1
        return replace(promise, bound=min(promise.bound * ratio, 1), then=promise.then and min(promise.then * ratio, 1))

    prevalence = rule.prevalence if rule.sampled else min(every.positives / every.total, 1 - 1e-16) or None
    return replace(rule, expected=expected, promises=tuple(map(moved, rule.promises)), prevalence=prevalence)


def _of_choice(choice: "Choice") -> RuleFile:
    curve, subject, fit, goal = choice.curve, choice.curve.subject, choice.fit, choice.goal
    at = choice.expected or choice.confusion
    expected = {name: METRICS[name](at) for name in PROPORTIONS}
    promises, amounts = list(_promises(choice)), None
    if isinstance(goal, Payoff) and curve.has_both_classes:
        amounts, expected[goal.name] = Amounts.of(goal), per_row(goal.by_cell, at)
        efficiency = Inference(curve).efficiency(choice.cutoff, money_influence(goal.by_cell, at))
        promises.append(_money_promised(amounts, expected[goal.name], at, efficiency, goal.by_cell))
    words = choice.criterion.description if choice.criterion else "a given cut-off"
    own_prevalence = curve.positives / (curve.positives + curve.negatives)
    prevalence = choice.prevalence or own_prevalence
    return RuleFile(
        format=FORMAT,
        scorer=fit.model if fit else ScoreColumn(subject.score, subject.operator, subject.levels, subject.codes),
        policy=Cutoff(choice.cutoff),
        profiles=fit.profiles() if fit else {subject.score: profile_of_scores(curve)},
        prevalence=min(prevalence, 1 - 1e-16) or None,
        sampled=Sampled(own_prevalence, summarise(curve, choice.cutoff)) if choice.prevalence else None,
        amounts=amounts,
        cluster=subject.cluster if curve.clusters else None,
        labels=Labels(subject.label, subject.classes.positive, subject.classes.negative, subject.classes.rest),
        counts=subject.counts,
        weights=subject.weights,
        goal=words if choice.prevalence is None else f"{words}, at a prevalence of {choice.prevalence:g}",
        promises=tuple(promises),
        expected=expected,
        scores=summarise(curve, choice.cutoff, choice.prevalence),
    )


def _promises(choice: "Choice") -> Iterator[Promise]:
    """The shares that the user cared about: the limits and the goal, or else sensitivity and specificity.

    A plain floor is not promised as it stands: it fails in the population about half of the time, though nothing has
    changed. Nor is a figure worked out for another prevalence, as there is no telling which one later rows will have.
    """
    limits = [as_floor(limit) or limit for limit in choice.limits]
    floors = [each for each in limits if as_floor(each)] if (choice.confidence or 0) >= 1 - RISK else []
    yield from (Promise(each.metric.name, ">=", each.bound, each.bound) for each in floors)

    wanted: dict[tuple[str, bool], float | None] = {}
    checkable = PROPORTIONS if choice.prevalence is None else ("sensitivity", "specificity")
    if not any(as_floor(each) and each.metric.name in checkable for each in limits) and not floors:
        wanted = {("sensitivity", True): None, ("specificity", True): None}
    if isinstance(choice.goal, Best):
        wanted |= {(name, True): None for name in _SHARES_BEHIND.get(choice.goal.name, ())}
    for each in limits:
        is_count = each.metric.name == "flagged"
        wanted["flag_rate" if is_count else each.metric.name, each.is_floor] = None if is_count else each.bound
    guaranteed = {each.metric.name for each in floors}
    intervals, sizes = choice.intervals, Inference(choice.curve).sizes(choice.cutoff, choice.expected)
    for (name, is_floor), asked in wanted.items():
        if name in checkable and name in intervals and name not in guaranteed and sizes[name]:
            bound = np.floor(intervals[name].low * 1e4) if is_floor else np.ceil(intervals[name].high * 1e4)
            yield Promise(name, ">=" if is_floor else "<=", float(bound / 1e4), asked, float(sizes[name]))


def _money_promised(
    amounts: Amounts, mean: float, at: Confusion, efficiency: float, cells: Floats, scatter: float = 0
) -> Promise:
    cases = float(at.total * efficiency)
    bound = mean - amounts.sign * z_for(0.95) * math.sqrt((spread(cells, at) + scatter) / cases)
    return Promise(
        amounts.kind, "<=" if amounts.kind == "cost" else ">=", bound, None, cases, tuple(cells.tolist()), scatter
    )


def plan_file(plan: "Plan") -> RuleFile:
    """That of the single cut-off, with the plan's policy and promises."""
    single, outcome, amounts = _of_choice(plan.single), (plan.expected or plan.here).plan, plan.amounts
    at = outcome.resolved
    expected = {name: METRICS[name](at) for name in PROPORTIONS}
    expected |= {"flag_rate": outcome.flagged.flag_rate, "precision": outcome.flagged.precision}
    cells, scatter = _cells(plan) if amounts else (None, 0.0)
    efficiency = efficiencies(plan.decided, at, None if cells is None else cells.tolist())
    if plan.policy.reviews:
        expected["review_rate"] = outcome.reviewed.flag_rate

    wanted: dict[tuple[str, bool], float | None] = {("sensitivity", True): None, ("specificity", True): None}
    for each in (as_floor(limit) or limit for limit in plan.limits):
        if each.metric.name == "flagged":
            wanted["flag_rate", each.is_floor] = None
        elif each.metric.name in (("sensitivity", "specificity") if plan.policy.reviews else PROPORTIONS):
            wanted[each.metric.name, each.is_floor] = each.bound
    wanted |= {("review_rate", False): None} if expected.get("review_rate") else {}
    promises = []
    for (name, is_floor), asked in wanted.items():
        cases = efficiency[name] * (at.total if name == "review_rate" else sum(successes_and_failures(name, at)))
        if asked is not None and (plan.confidence or 0) >= 1 - RISK:
            promises.append(Promise(name, ">=", asked, asked))
        elif cases and expected[name] is not None:
            bound = round(float(wilson(expected[name], cases, z_for(0.95))[0 if is_floor else 1]), 4)
            promises.append(Promise(name, ">=" if is_floor else "<=", bound, asked, float(cases)))
    if amounts and cells is not None and outcome.money is not None:
        expected[amounts.kind] = outcome.money / at.total
        promises.append(_money_promised(amounts, expected[amounts.kind], at, efficiency[amounts.kind], cells, scatter))
    promises += _of_segments(plan, efficiency)
    made = replace(
        single,
        policy=plan.policy,
        profiles=(plan.profiles or {}) | single.profiles,
        amounts=None if plan.policy.ranks_by_gain else amounts,
        goal=plan.description,
        promises=tuple(promises),
        expected=expected,
        scores=replace(single.scores, flag_rate=plan.confusion.flag_rate),
    )
    return _counting_unscored(made, at, plan.curve)


def _of_segments(plan: "Plan", efficiency: dict[str, float]) -> Iterator[Promise]:
    """An even figure is promised in each of the largest segments."""
    evened = [each for each in plan.segments if each.is_evened and each.name != BLANK]
    for each in sorted(evened, key=lambda each: -each.rows)[:MOST_SEGMENTS_PROMISED]:
        assert plan.equal is not None
        name, at = plan.equal.name, each.expected or each.confusion
        cases, then = efficiency[name] * sum(successes_and_failures(name, at)), float(plan.equal(at))
        bound = round(float(wilson(then, cases, z_for(0.95))[0]), 4)
        yield Promise(name, ">=", bound, None, float(cases), segment=each.name, then=then)


def _cells(plan: "Plan") -> tuple[Floats, float]:
    """The mean money of each outcome, and the variance within them."""
    outcome, amounts = plan.here.plan, plan.amounts
    assert amounts is not None
    if plan.takings is not None:
        return cell_amounts(plan.takings, outcome.resolved, np.zeros(4))
    own, review = np.array([amounts.tp, amounts.fp, amounts.fn, amounts.tn], np.float64), float(amounts.review or 0)
    reviewed = np.array([outcome.reviewed.tp, 0, 0, outcome.reviewed.fp])
    rest = np.array(outcome.resolved.counts) - reviewed
    takings = np.array([rest * own**power + reviewed * (own + review) ** power for power in (1, 2)])
    return cell_amounts(takings, outcome.resolved, own)
