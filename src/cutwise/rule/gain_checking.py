"""The check of a rule that was chosen on an experiment: whether each action still gains what was expected."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from cutwise.core.columns import Columns, Subset
from cutwise.core.sample import Roles
from cutwise.core.sampling import take_sample
from cutwise.data.periods import periods_of
from cutwise.rule.deciding import flags_of
from cutwise.rule.format import RuleFile
from cutwise.rule.gain import Gain, stakes_of
from cutwise.rule.judging import RISK, Finding, Verdict, worst
from cutwise.rule.monitoring import STRICTER, Period, over_time
from cutwise.scoring.backend import InMemory
from cutwise.stats.interval import NORMAL, z_for


@dataclass(frozen=True)
class Earned:
    """The `total` gain of some `actions`, and its `variance`. Periods can be pooled."""

    total: float
    variance: float
    actions: float

    @classmethod
    def of(cls, gain: Gain) -> "Earned | None":
        if gain.money is None or not gain.flagged:
            return None
        return cls(gain.money.value, ((gain.money.high - gain.money.value) / z_for(0.95)) ** 2, gain.flagged)

    @classmethod
    def pooled(cls, parts: Sequence["Earned"]) -> "Earned":
        return cls(*np.sum([(each.total, each.variance, each.actions) for each in parts], axis=0).tolist())


def gain_of(rule: RuleFile, table: Columns, roles: Roles) -> Gain:
    """What acting on the rule's flags gained, in a table whose `roles` say who was treated."""
    assert rule.action is not None
    sample = take_sample(table, roles, flags_of(rule, table))
    kept = InMemory(Subset(table, sample.places_among(len(table))))
    return Gain.of(stakes_of(sample, kept, rule.action), sample.scores)


def judge_gain(
    rule: RuleFile, earned: Earned, tolerance: float, risk: float = RISK, *, foresee: bool = True
) -> Finding:
    """The verdict on the gain of each action. It holds if it is surely above 0, and is not under its alert level."""
    (promise,), then = rule.promises, rule.expected["gain"] or 0
    now, error = earned.total / earned.actions, math.sqrt(earned.variance) / earned.actions
    of_both = math.hypot(error, (then - promise.bound) / z_for(0.95))
    limit = then - tolerance * abs(then)
    to_break, to_hold = NORMAL.inv_cdf(1 - risk), NORMAL.inv_cdf(1 - RISK)
    verdict: Verdict = "too early"
    if now + to_break * of_both < limit or now + to_break * error < 0:
        verdict = "broken"
    elif now >= limit and now - to_hold * error > 0:
        verdict = "holds"
    return Finding(
        promise, then, limit, now, round(earned.actions), now - to_hold * error, now + to_break * error, verdict
    )


def gain_by_period(rule: RuleFile, table: Columns, roles: Roles, period: str, tolerance: float) -> tuple[Period, ...]:
    """The verdict on each period, which may draw on the periods before it."""
    periods = periods_of(table, period)
    gains = {name: gain_of(rule, periods.rows(at, at + 1), roles) for at, name in enumerate(periods.names)}
    earned = {name: each for name, gain in gains.items() if (each := Earned.of(gain))}
    judged = partial(judge_gain, rule, tolerance=tolerance, risk=RISK / STRICTER)
    findings = {
        name: (each,)
        for name, each in zip(earned, over_time(list(earned.values()), Earned.pooled, judged), strict=True)
    }
    return tuple(
        Period(name, round(gain.rows), gain.flagged / gain.rows if gain.rows else None, None, found, worst(found))
        for name, gain in gains.items()
        for found in [findings.get(name, ())]
    )
