"""The report of a check."""

from typing import Any

from cutwise.core.metrics import METRICS
from cutwise.core.text import counted, percent
from cutwise.core.wording.methods import CLOPPER_PEARSON
from cutwise.report.blocks import Column, Report, Row, Section, Sentence, Table
from cutwise.report.closing import closing, warnings
from cutwise.rule.checking import Check, Finding
from cutwise.stats.interval import Interval

COLUMNS = (
    Column("promise", "promise"),
    Column("expected", "expected", "share"),
    Column("observed", "now", "share"),
    Column("cases", "cases", "count"),
    Column("", "range", "share", interval="bounds"),
    Column("verdict", "verdict"),
)


def report(check: Check) -> Report:
    shift = check.shift
    moved = (
        f"Share flagged: {percent(shift.flag_rate_then)} then, {percent(shift.flag_rate_now)} now. "
        f"Median score: {shift.median_then:.3g} then, {shift.median_now:.3g} now. "
        f"Stability index: {shift.stability_index:.3f} (over 0.25 is a large shift)."
    )
    verdict = [Sentence(each, shown="brief") for each in (check.sentence, check.rule.sentence)]
    sections = [
        Section("The scores", [*verdict, Sentence(moved)]),
        warnings(check.notes),
        Section("The promises", [Table("promises", COLUMNS, [_row(check, each) for each in check.findings])]),
        *closing(check.notes),
    ]
    kicker = f"Check of a rule \N{MIDDLE DOT} {counted(check.rows, 'row')}"
    return Report(kicker, check.sentence, check.rule.sentence, sections, main_table="promises")


def _row(check: Check, finding: Finding) -> Row:
    promise = finding.promise
    name = f"{METRICS[promise.metric].title} {promise.operator} {percent(promise.bound)}"
    bounds = Interval(finding.observed or 0, finding.low, finding.high, CLOPPER_PEARSON)
    return Row(
        [name, check.rule.expected.get(promise.metric), finding.observed, finding.cases, bounds, finding.verdict]
    )


def metrics(check: Check) -> dict[str, Any]:
    verdict = {"holds": check.verdict == "holds", "broken": check.verdict == "broken"} if check.verdict else {}
    return {
        "rows": check.rows,
        **verdict,
        **vars(check.shift),
        **(check.confusion.to_dict() if check.confusion else {}),
    }
