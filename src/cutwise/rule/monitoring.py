"""A verdict for each period, such that looking at every one does not pile up false alarms.

Each period is tested by itself, and then together with more and more of the periods before it, which shows a change
that one period cannot. All these tests are stricter than a single check. They overlap so much that one fixed risk for
each keeps false alarms under 5% over 24 periods; benchmarks/checking.py measures that.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from typing import TypeVar

from cutwise.core.metrics import Confusion
from cutwise.rule.evidence import Evidence
from cutwise.rule.format import RuleFile
from cutwise.rule.judging import Finding, Verdict, breaking_risk, judge, worst

Part = TypeVar("Part")

STRICTER = 8
"""How many times smaller the risk of each test is than that of a single check."""
RUN_LENGTHS = (2, 3, 4, 6, 9, 12, 18, 24, 36, 54, 80, 120, 200)


@dataclass(frozen=True)
class Period:
    """One period's rows and findings. Its `verdict` may draw on the periods next to it."""

    name: str
    rows: int
    flag_rate: float | None
    confusion: Confusion | None
    findings: tuple[Finding, ...]
    verdict: Verdict | None

    @property
    def is_bad(self) -> bool:
        """Whether it is broken, or has a figure past its alert level that may yet be chance."""
        return self.verdict == "broken" or any(each.is_past_its_limit for each in self.findings)


def monitor(
    rule: RuleFile,
    periods: Sequence[tuple[str, int, float | None, Evidence | None]],
    whole: Evidence | None,
    tolerance: float,
) -> list[Period]:
    """The verdict on each period, given its name, rows, share flagged and evidence."""
    labelled = {name: evidence for name, _, _, evidence in periods if evidence}
    risk = breaking_risk(rule) / STRICTER
    by_promise = [
        over_time(list(labelled.values()), whole.pooling, partial(judge, rule, promise, tolerance=tolerance, risk=risk))
        for promise in rule.promises
        if whole
    ]
    findings = dict(zip(labelled, zip(*by_promise, strict=True), strict=False))
    return [
        Period(name, rows, flag_rate, evidence.estimate if evidence else None, found, worst(found))
        for name, rows, flag_rate, evidence in periods
        for found in [findings.get(name, ())]
    ]


def over_time(
    periods: Sequence[Part], pooled: Callable[[Sequence[Part]], Part], judged: Callable[..., Finding]
) -> list[Finding]:
    """One promise's finding in each period. A broken run marks those of its periods that are past the alert level."""
    found = [judged(each, foresee=each is periods[-1]) for each in periods]
    for last, own in enumerate(found.copy()):
        later = own
        starts = {max(last + 1 - length, 0) for length in RUN_LENGTHS} - {last}
        for start in sorted(starts, reverse=True) if own.verdict == "too early" else ():
            # One very bad period would drag down every run that held it, although the rule has since recovered.
            if any(each.is_surely_worse_than(later) for each in found[start:last]):
                break
            later = judged(pooled(periods[start : last + 1]), foresee=False)
            if later.verdict == "broken" and own.is_past_its_limit:
                _mark_broken(found, start, last, later)
                break
            if later.verdict == "holds" and not own.is_past_its_limit and own.observed is not None:
                found[last] = replace(own, verdict="holds", more_rows=None)
                break
    return found


def _mark_broken(found: list[Finding], start: int, last: int, run: Finding) -> None:
    """Mark the periods in or just before a broken run that are more like that run than like the rule at first."""

    def is_like_the_run(period: Finding) -> bool:
        figure, bad = period.observed or 0, run.observed or 0
        return period.is_past_its_limit and abs(figure - bad) < abs(figure - period.then)

    while start and is_like_the_run(found[start - 1]):
        start -= 1
    for at in range(start, last + 1):
        if at == last or is_like_the_run(found[at]):
            found[at] = replace(found[at], verdict="broken", more_rows=None)


def latest_run(periods: Sequence[Period]) -> list[Period]:
    """The last period that has a verdict. If it is bad, so are those just before it that are bad in the same way."""
    judged = [each for each in periods if each.verdict]
    if not judged or not judged[-1].is_bad:
        return judged[-1:]
    return list(takewhile(lambda each: each.is_bad and each.verdict == judged[-1].verdict, reversed(judged)))[::-1]
