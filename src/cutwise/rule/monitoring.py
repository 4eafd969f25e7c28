"""A verdict for each period, such that looking at every one does not pile up false alarms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cutwise.core.metrics import Confusion
from cutwise.rule.evidence import Evidence
from cutwise.rule.format import RuleFile
from cutwise.rule.judging import Finding, Verdict, breaking_risk, judge, worst

HALF_SPENT_AFTER = 12


@dataclass(frozen=True)
class Period:
    """One period's rows and findings. If it is broken, the evidence for that goes back to the period `since`."""

    name: str
    rows: int
    flag_rate: float | None
    confusion: Confusion | None
    findings: tuple[Finding, ...]
    verdict: Verdict | None
    since: str | None = None


def share_of_risk(look: int) -> float:
    """What the first, second, ... look may spend. The shares of any number of looks add up to less than 1."""
    return HALF_SPENT_AFTER / ((look + HALF_SPENT_AFTER - 1) * (look + HALF_SPENT_AFTER))


def monitor(
    rule: RuleFile,
    periods: Sequence[tuple[str, int, float | None, Evidence | None]],
    whole: Evidence | None,
    tolerance: float,
) -> Iterator[Period]:
    """Each look tests its own period, and the last 2, 4, 8, ... together, which shows a change that one cannot."""

    def findings(evidence: Evidence, risk: float) -> tuple[Finding, ...]:
        return tuple(judge(rule, promise, evidence, tolerance, risk) for promise in rule.promises)

    looks: list[tuple[str, Evidence]] = []
    for name, rows, flag_rate, evidence in periods:
        if evidence is None or whole is None:
            yield Period(name, rows, flag_rate, None, (), None)
            continue
        looks.append((name, evidence))
        lengths = [2**power for power in range(1, len(looks).bit_length())]
        risk = breaking_risk(rule) * share_of_risk(len(looks))
        own = findings(evidence, risk / 2 if lengths else risk)
        verdict, since = worst(own), None
        if verdict == "broken":
            since = name
        for length in lengths if verdict == "too early" else ():
            pooled = worst(findings(whole.pooling([each for _, each in looks[-length:]]), risk / 2 / len(lengths)))
            if pooled == "broken":
                verdict, since = pooled, looks[-length][0]
                break
        yield Period(name, rows, flag_rate, evidence.estimate, own, verdict, since)


def onset(periods: Sequence[Period]) -> Period | None:
    """The period from which the rule has been broken, if the last one with a clear verdict is."""
    clear = [each for each in periods if each.verdict in ("holds", "broken")]
    run = clear[max((place + 1 for place, each in enumerate(clear) if each.verdict == "holds"), default=0) :]
    if not run:
        return None
    start = [each.name for each in periods].index(run[0].since or run[0].name)
    last_held = max((place for place, each in enumerate(periods) if each.verdict == "holds"), default=-1)
    return periods[max(start, last_held + 1)]
