"""The verdict on one promise: whether the figure is worse than it was, by enough to matter.

A share's worsening is the rise in its errors, as a fraction of the errors then; if those were most of its rows, it is
the fall in its successes. Money's is its loss as a fraction of what it was. Both samples' errors are allowed for.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.errors import CutwiseError
from cutwise.core.metrics import Confusion
from cutwise.core.wording.options import option
from cutwise.rule.evidence import Evidence
from cutwise.rule.format import Promise, RuleFile
from cutwise.stats.floors import lower_bound
from cutwise.stats.inference import successes_and_failures
from cutwise.stats.interval import NORMAL, wilson
from cutwise.stats.money import cell_amounts, per_row, spread
from cutwise.stats.rates import Share

Verdict: TypeAlias = Literal["holds", "broken", "too early"]

TOLERANCE = 0.1
ROOM_TO_HOLD = 1.5 / 1.1
"""A rule holds if it is surely not this many times worse again than the tolerance. No sample could show much less."""
RISK = 0.05
MOST_FORESEEN = 10**9


def check_tolerance(tolerance: float) -> None:
    if not 0 <= tolerance <= 10:
        raise CutwiseError(f"{option('tolerance')} is a fraction such as 0.1, for 10% worse, and not {tolerance}.")


def most_to_hold(tolerance: float) -> float:
    return (1 + tolerance) * ROOM_TO_HOLD - 1


def breaking_risk(rule: RuleFile) -> float:
    """How often one promise may be called broken when it is just at the tolerance."""
    return RISK / max(len(rule.promises), 2)


@dataclass(frozen=True)
class Finding:
    """One promise against new rows: what it was `then`, the `limit` that the tolerance sets, and what is `observed`.

    `low` and `high` bound the true figure. `more_rows` would settle a verdict of too early, if nothing else changed.
    """

    promise: Promise
    then: float
    limit: float
    observed: float | None
    cases: int
    low: float
    high: float
    verdict: Verdict
    more_rows: int | None = None

    @property
    def is_past_its_limit(self) -> bool:
        margin = (self.observed or 0) - self.limit
        return margin < 0 if self.promise.operator == ">=" else margin > 0


@dataclass(frozen=True)
class _Reading:
    """A figure on one set of counts: its bounds, and the least and the most that it has worsened."""

    low: float
    high: float
    least: float
    most: float


_Reader: TypeAlias = Callable[[Confusion, float, float], _Reading]
"""Takes the counts, their efficiency, and the risk of calling the figure worse than it is."""


def judge(rule: RuleFile, promise: Promise, evidence: Evidence, tolerance: float, risk: float) -> Finding:
    """With uneven labels, a verdict stands only if it would whatever the missing ones are."""
    then = (
        promise.bound
        if promise.cases is None
        else rule.expected[promise.metric]
        if promise.then is None
        else promise.then
    )
    assert then is not None
    metric, efficiency, is_floor = promise.metric, evidence.efficiency[promise.metric], promise.operator == ">="
    if promise.segment is not None:
        evidence = evidence.on_segment(promise.segment)
    if metric in ("precision", "npv", "accuracy"):
        evidence = evidence.of_own_decisions(metric)
    if metric in ("flag_rate", "review_rate"):
        metric, evidence = "flag_rate", evidence.on_decisions(int(metric == "review_rate"))
    amounts, scatter = None if promise.is_share else np.array(promise.cells), 0.0
    if amounts is None:
        reader, scale = _of_share(rule, promise, metric, then)
    else:
        if evidence.takings is not None:
            amounts, scatter = cell_amounts(evidence.takings, evidence.at, amounts)
        reader, scale = _of_money(rule, promise, then, amounts, scatter)

    def readings(growth: float) -> list[_Reading]:
        # A side without labels has no efficiency of its own.
        return [reader(at, growth * (efficiency or evidence.efficiency["accuracy"]), risk) for at in evidence.extremes]

    def verdict(growth: float) -> Verdict:
        found = readings(growth)
        if all(each.least > tolerance for each in found):
            return "broken"
        as_promised = (each.low >= promise.bound if is_floor else each.high <= promise.bound for each in found)
        return (
            "holds" if all(each.most < most_to_hold(tolerance) for each in found) or all(as_promised) else "too early"
        )

    more_rows = None
    if verdict(1) == "too early" and not evidence.is_uneven:
        more = bisect_left(
            range(MOST_FORESEEN), True, key=lambda more: verdict(1 + more / evidence.rows) != "too early"
        )
        more_rows = more if more < MOST_FORESEEN else None
    mass = sum(successes_and_failures(metric, evidence.at)) if promise.is_share else evidence.at.total
    low, high = min(each.low for each in readings(1)), max(each.high for each in readings(1))
    limit = then - tolerance * scale if is_floor else then + tolerance * scale
    observed = _observed(metric, amounts, evidence.estimate)
    return Finding(promise, then, limit, observed, round(mass * efficiency), low, high, verdict(1), more_rows)


def _observed(metric: str, amounts: Floats | None, at: Confusion | None) -> float | None:
    if at is None:
        return None
    if amounts is not None:
        return per_row(amounts, at)
    yes, no = successes_and_failures(metric, at)
    return yes / (yes + no) if yes + no else None


def _z_then(rule: RuleFile, risk: float) -> float:
    """The rule's own rows are the same at every look, so many looks do not make their error any likelier."""
    return NORMAL.inv_cdf(1 - max(risk, breaking_risk(rule)))


def _of_share(rule: RuleFile, promise: Promise, metric: str, then: float) -> tuple[_Reader, float]:
    is_floor = promise.operator == ">="
    errors_then = 1 - then if is_floor else then

    def worsening(bad: float, good: float, risk: float) -> tuple[Share, tuple[float, float]]:
        now = Share(bad / (bad + good), lower_bound(bad, good, risk), 1 - lower_bound(good, bad, risk))
        ends = wilson(errors_then, promise.cases, _z_then(rule, risk)) if promise.cases else (errors_then,) * 2
        before = Share(errors_then, *map(float, ends))
        if errors_then <= 0.5:
            least, most = now.ratio_to(before)
            return now, (least - 1, most - 1)
        least, most = now.complement().ratio_to(before.complement())
        return now, (1 - most, 1 - least)

    def read(at: Confusion, efficiency: float, risk: float) -> _Reading:
        yes, no = (each * efficiency for each in successes_and_failures(metric, at))
        if not yes + no:
            return _Reading(0, 1, -math.inf, math.inf)
        bad, good = (no, yes) if is_floor else (yes, no)
        (to_break, (least, _)), (to_hold, (_, most)) = worsening(bad, good, risk), worsening(bad, good, RISK)
        low, high = (1 - to_hold.high, 1 - to_break.low) if is_floor else (to_break.low, to_hold.high)
        return _Reading(low, high, least, most)

    return read, min(errors_then, 1 - errors_then)


def _of_money(rule: RuleFile, promise: Promise, then: float, amounts: Floats, scatter: float) -> tuple[_Reader, float]:
    """A value near 0 is measured against what the rule gains over flagging nobody, if that is more."""
    sign, before = 1 if promise.operator == ">=" else -1, rule.confusion_then(rule.sampled_prevalence)
    cells = np.array(promise.cells)
    nobody = per_row(cells, Confusion(0, 0, before.positives, before.negatives, before.prevalence))
    spread_then = spread(cells, before) + promise.scatter
    scale = max(abs(then), then - nobody if sign > 0 else 0) or math.sqrt(spread_then) or 1
    variance_then = spread_then / (promise.cases or math.inf)

    def read(at: Confusion, efficiency: float, risk: float) -> _Reading:
        # A few rows may happen to be all alike, so they are taken to vary at least as the rule's own did.
        is_like_before = (at.prevalence is None) == (before.prevalence is None)
        usual = spread_then if is_like_before else spread(cells, rule.confusion_then(None)) + promise.scatter
        now, variance = per_row(amounts, at), max(spread(amounts, at) + scatter, usual) / (at.total * efficiency)
        to_break, to_hold = NORMAL.inv_cdf(1 - risk), NORMAL.inv_cdf(1 - RISK)
        low, high = sorted(now + sign * reach * math.sqrt(variance) for reach in (-to_hold, to_break))
        down = math.sqrt(to_break**2 * variance + _z_then(rule, risk) ** 2 * variance_then)
        loss, up = sign * (then - now), to_hold * math.sqrt(variance + variance_then)
        return _Reading(low, high, (loss - down) / scale, (loss + up) / scale)

    return read, scale


def deciding(findings: tuple[Finding, ...]) -> list[Finding]:
    """A rule that was chosen for money can be broken by its sensitivity or specificity, but need not prove them."""
    for_money = not all(each.promise.is_share for each in findings)

    def may_stay_open(promise: Promise) -> bool:
        return (
            for_money
            and (promise.asked, promise.segment) == (None, None)
            and promise.metric in ("sensitivity", "specificity")
        )

    return [each for each in findings if each.verdict != "too early" or not may_stay_open(each.promise)]


def worst(findings: tuple[Finding, ...]) -> Verdict | None:
    found = {finding.verdict for finding in deciding(findings)}
    worst_first: tuple[Verdict, ...] = ("broken", "too early", "holds")
    return next((each for each in worst_first if each in found), None)
