"""What a choice puts into a rule file."""

from typing import TYPE_CHECKING

import numpy as np

from cutwise.core.metrics import METRICS
from cutwise.rule.checking import FALSE_ALARM_RISK, summarise
from cutwise.rule.format import FORMAT, Labels, Promise, RuleFile
from cutwise.rule.policies import Cutoff
from cutwise.scoring.profiles import profile_of_scores
from cutwise.scoring.scorers import ScoreColumn
from cutwise.stats.floors import GUARANTEED, as_floor
from cutwise.stats.rates import PROPORTIONS, rate_intervals

if TYPE_CHECKING:
    from cutwise.study.choice import Choice


def rule_file(choice: "Choice") -> RuleFile:
    curve, subject, fit = choice.curve, choice.curve.subject, choice.fit
    expected = choice.expected or choice.confusion
    goal = choice.criterion.description if choice.criterion else "a given cut-off"
    return RuleFile(
        format=FORMAT,
        scorer=fit.model if fit else ScoreColumn(subject.score, subject.operator),
        policy=Cutoff(choice.cutoff),
        profiles=fit.profiles if fit else {subject.score: profile_of_scores(curve)},
        labels=Labels(subject.label, subject.classes.positive, subject.classes.negative),
        counts=subject.counts,
        weights=subject.weights,
        goal=goal if choice.prevalence is None else f"{goal}, at a prevalence of {choice.prevalence:g}",
        promises=_promises(choice),
        expected={name: METRICS[name](expected) for name in PROPORTIONS},
        scores=summarise(curve, choice.cutoff),
    )


def _promises(choice: "Choice") -> tuple[Promise, ...]:
    """The floors that were guaranteed; else the bounds that the data support, on what the user cared about.

    A plain floor is no promise: it fails in the population about half of the time, though nothing has changed.
    Nor is a figure worked out for another prevalence, as there is no telling which one later rows will have.
    """
    limits = [as_floor(limit) or limit for limit in choice.limits]
    if choice.confidence and choice.confidence >= 1 - FALSE_ALARM_RISK:
        return tuple(Promise(each.metric.name, ">=", each.bound, each.bound) for each in limits if as_floor(each))
    checkable = PROPORTIONS if choice.prevalence is None else ("sensitivity", "specificity")
    asked = {(each.metric.name, each.is_floor): each.bound for each in limits if each.metric.name in checkable}
    wanted = list(asked)
    if not any(name in GUARANTEED and is_floor for name, is_floor in asked):
        wanted = [("sensitivity", True), ("specificity", True), *wanted]
    level = 1 - 2 * FALSE_ALARM_RISK / max(len(wanted), 2)
    intervals = rate_intervals(
        choice.curve, choice.cutoff, prevalence=choice.prevalence, expected=choice.expected, level=level
    )
    promises = []
    for name, is_floor in wanted:
        bound = np.floor(intervals[name].low * 1e4) if is_floor else np.ceil(intervals[name].high * 1e4)
        promises.append(Promise(name, ">=" if is_floor else "<=", float(bound / 1e4), asked.get((name, is_floor))))
    return tuple(promises)
