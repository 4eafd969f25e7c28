"""The verdict on one promise: whether the figure is worse than it was, by enough to matter.

A share's worsening is the rise in its errors, as a fraction of the errors then; if those were most of its rows, it is
the fall in its successes. Money's is its loss as a fraction of what it was. Both samples' errors are allowed for.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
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
SLIGHT = 1e-12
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
    """One promise against new rows: what it was `then`, its alert level or `limit`, and what is `observed`.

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
        if self.observed is None:
            return False
        return (
            self.observed < self.limit - SLIGHT
            if self.promise.operator == ">="
            else self.observed > self.limit + SLIGHT
        )

    def is_surely_worse_than(self, other: "Finding") -> bool:
        if other.observed is None:
            return False
        return self.high < other.observed if self.promise.operator == ">=" else self.low > other.observed


@dataclass(frozen=True)
class _Reading:
    """A figure on one set of counts: its bounds, and the least and the most that it has worsened."""

    low: float
    high: float
    least: float
    most: float


_Reader: TypeAlias = Callable[[Confusion, float, float], _Reading]
"""Takes the counts, their efficiency, and the risk of calling the figure worse than it is."""


def _narrowed(promise: Promise, evidence: Evidence) -> tuple[str, Evidence]:
    """The share that a promise comes to, and the evidence on it."""
    metric = promise.metric
    if promise.segment is not None:
        evidence = evidence.on_segment(promise.segment)
    if metric in ("precision", "npv", "accuracy"):
        return metric, evidence.of_own_decisions(metric)
    if metric in ("flag_rate", "review_rate"):
        return "flag_rate", evidence.on_decisions(int(metric == "review_rate"))
    return metric, evidence


def judge(
    rule: RuleFile, promise: Promise, evidence: Evidence, tolerance: float, risk: float, *, foresee: bool = True
) -> Finding:
    """With uneven labels, a verdict stands only if it would whatever the missing ones are.

    A guaranteed minimum is its own alert level. With `foresee`, the finding says how many more rows would settle it.
    """
    is_guaranteed, is_floor = promise.cases is None, promise.operator == ">="
    then = promise.bound if is_guaranteed else rule.expected[promise.metric] if promise.then is None else promise.then
    assert then is not None
    efficiency, allowed = evidence.efficiency[promise.metric], 0 if is_guaranteed else tolerance
    counted = _narrowed(promise, evidence.unweighted)[1].at
    metric, evidence = _narrowed(promise, evidence)
    amounts, scatter = None if promise.is_share else np.array(promise.cells), 0.0
    if amounts is None:
        reader, scale = _of_share(rule, promise, metric, then)
    else:
        if evidence.takings is not None:
            amounts, scatter = cell_amounts(evidence.takings, evidence.at, amounts)
        reader, scale = _of_money(rule, promise, then, amounts, scatter)

    limit = then - allowed * scale if is_floor else then + allowed * scale
    observed = _observed(metric, amounts, evidence.estimate)
    cases = round(sum(successes_and_failures(metric, counted)) if promise.is_share else counted.total)

    def readings(growth: float) -> list[_Reading]:
        # A side without labels has no efficiency of its own.
        return [reader(at, growth * (efficiency or evidence.efficiency["accuracy"]), risk) for at in evidence.extremes]

    now = readings(1)
    found = Finding(
        promise,
        then,
        limit,
        observed,
        cases,
        min(each.low for each in now),
        max(each.high for each in now),
        "too early",
    )

    def verdict(read: list[_Reading]) -> Verdict:
        if all(each.least > allowed for each in read):
            return "broken"
        as_promised = all(each.low >= promise.bound if is_floor else each.high <= promise.bound for each in read)
        is_close = all(each.most < most_to_hold(tolerance) for each in read)
        return "holds" if (is_close or as_promised) and not found.is_past_its_limit else "too early"

    if verdict(now) != "too early" or evidence.is_uneven or not foresee:
        return replace(found, verdict=verdict(now))
    more = bisect_left(
        range(MOST_FORESEEN), True, key=lambda more: verdict(readings(1 + more / evidence.rows)) != "too early"
    )
    return replace(found, more_rows=more if more < MOST_FORESEEN else None)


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

    return [
        each
        for each in findings
        if each.verdict != "too early" or each.is_past_its_limit or not may_stay_open(each.promise)
    ]


def worst(findings: tuple[Finding, ...]) -> Verdict | None:
    found = {finding.verdict for finding in deciding(findings)}
    worst_first: tuple[Verdict, ...] = ("broken", "too early", "holds")
    return next((each for each in worst_first if each in found), None)
