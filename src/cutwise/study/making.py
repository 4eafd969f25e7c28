"""What a choice puts into a rule file."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from cutwise.core.goals import Best, Cost, Payoff
from cutwise.core.metrics import METRICS, Confusion
from cutwise.rule.format import FORMAT, Amounts, Labels, Promise, RuleFile, Sampled
from cutwise.rule.judging import RISK
from cutwise.rule.policies import Cutoff
from cutwise.rule.shift import summarise
from cutwise.scoring.profiles import profile_of_scores
from cutwise.scoring.scorers import ScoreColumn
from cutwise.stats.floors import as_floor
from cutwise.stats.inference import PROPORTIONS, Inference
from cutwise.stats.interval import z_for
from cutwise.stats.money import money_influence, per_row, spread

if TYPE_CHECKING:
    from cutwise.study.choice import Choice

_SHARES_BEHIND = {
    **{name: (name,) for name in PROPORTIONS},
    **dict.fromkeys(("f1", "f2", "f0.5", "mcc", "kappa"), ("sensitivity", "precision")),
    "fnr": ("sensitivity",),
    "fpr": ("specificity",),
    "lift": ("precision",),
}
"""The shares by which a goal is checked."""


def rule_file(choice: "Choice") -> RuleFile:
    curve, subject, fit, goal = choice.curve, choice.curve.subject, choice.fit, choice.goal
    at = choice.expected or choice.confusion
    expected = {name: METRICS[name](at) for name in PROPORTIONS}
    promises, amounts = list(_promises(choice)), None
    if isinstance(goal, Payoff):
        expected[goal.name] = per_row(goal, at)
        promises.append(_money_promised(choice, goal, at))
        amounts = Amounts(
            "cost" if isinstance(goal, Cost) else "value", *map(float, (goal.tp, goal.fp, goal.fn, goal.tn))
        )
    words = choice.criterion.description if choice.criterion else "a given cut-off"
    own_prevalence = curve.positives / (curve.positives + curve.negatives)
    prevalence = choice.prevalence or own_prevalence
    return RuleFile(
        format=FORMAT,
        scorer=fit.model if fit else ScoreColumn(subject.score, subject.operator),
        policy=Cutoff(choice.cutoff),
        profiles=fit.profiles() if fit else {subject.score: profile_of_scores(curve)},
        prevalence=min(prevalence, 1 - 1e-16),
        sampled=Sampled(own_prevalence, summarise(curve, choice.cutoff)) if choice.prevalence else None,
        amounts=amounts,
        cluster=subject.cluster if curve.clusters else None,
        labels=Labels(subject.label, subject.classes.positive, subject.classes.negative),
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


def _money_promised(choice: "Choice", payoff: Payoff, at: Confusion) -> Promise:
    cases = float(at.total * Inference(choice.curve).efficiency(choice.cutoff, money_influence(payoff, at)))
    reach = z_for(0.95) * math.sqrt(spread(payoff, at) / cases)
    if isinstance(payoff, Cost):
        return Promise("cost", "<=", per_row(payoff, at) + reach, None, cases)
    return Promise("value", ">=", per_row(payoff, at) - reach, None, cases)
