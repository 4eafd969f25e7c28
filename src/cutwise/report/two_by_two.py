"""The report of a 2x2 table."""

from typing import Any

from cutwise.core.metrics import METRICS
from cutwise.core.text import amount, counted, percent
from cutwise.report import paper, words
from cutwise.report.blocks import Column, Figure, Report, Row, Section, Sentence, Table
from cutwise.report.choice import WITH_INTERVALS, matrix_of
from cutwise.report.closing import closing
from cutwise.study.two_by_two import TwoByTwo


def report(found: TwoByTwo) -> Report:
    at = found.confusion
    lead = (
        f"The test finds {amount(at.tp)} of {counted(at.positives, 'positive')} ({percent(at.sensitivity)}), "
        f"with {counted(at.fp, 'false alarm')} among {counted(at.negatives, 'negative')} ({percent(at.fpr)})."
    )
    lead += f" Accuracy, PPV and NPV are for a prevalence of {100 * at.prevalence:g}%." if at.prevalence else ""
    columns = [
        Column("figure", ""),
        Column("value", "estimate", None),
        Column("", "95% interval", None, interval="bounds"),
    ]
    metrics = [METRICS[name] for name in (*WITH_INTERVALS, "dor", "youden")]
    rows = [
        Row([words.in_both_vocabularies(each), each(at), found.intervals.get(each.name, "")], kind=each.scale)
        for each in metrics
    ]
    sections = [
        Section("", [Sentence(lead)], shown="brief"),
        Section(
            "Diagnostic accuracy",
            [
                matrix_of(at, "everywhere"),
                Table("figures", columns, rows),
                Sentence(words.NPV_AND_RATIOS, "aside"),
                Figure("estimates", found),
            ],
        ),
        *closing((), in_short="Intervals: shares, Wilson; ratios, MOVER.", methods=paper.of_counts(found)),
    ]
    return Report("2 by 2 table", "Diagnostic accuracy", lead, sections, main_table="figures")


def record(found: TwoByTwo) -> dict[str, Any]:
    return {**found.confusion.to_dict(), "intervals": found.intervals, "methods": paper.of_counts(found)}


def metrics(found: TwoByTwo) -> dict[str, Any]:
    return found.confusion.to_dict()
