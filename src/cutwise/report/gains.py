"""The gains table and its charts, alone or as a section of a choice's report."""

from collections.abc import Iterator
from typing import Any

from cutwise.core.text import as_level
from cutwise.report import words
from cutwise.report.blocks import Block, Column, Figure, Report, Row, Section, Sentence, Table
from cutwise.report.closing import closing, warnings
from cutwise.study import Choice, choose
from cutwise.study.gains_table import Gains, gains

CHARTS = ("gains", "lift", "ks", "precision_recall_crossing")


def report(found: Gains) -> Report:
    curve = found.curve
    headline = f"Gains and lift of {words.brief(curve.subject.score)} for {words.outcome(curve)}"
    lead = f"The AUC is {curve.auc:.3f}. {words.gini_and_ks(curve)}"
    choice = choose(curve, "youden", prevalence=found.bands[0].cumulative.prevalence)
    sections = [
        Section("", [Sentence(f"{headline}. {lead}")], shown="brief"),
        warnings(curve.notes),
        Section("The gains table", _blocks(found, choice)),
        *closing(curve.notes),
    ]
    return Report("Gains table", headline, lead, sections, main_table="gains")


def blocks_of(choice: Choice) -> Iterator[Block]:
    yield from _blocks(gains(choice.curve, prevalence=choice.prevalence), choice)


def _blocks(found: Gains, choice: Choice) -> Iterator[Block]:
    subject = found.curve.subject
    columns = [
        Column("band", "band", "count"),
        Column("cutoff", f"cut-off {subject.operator}", "cutoff"),
        Column("rows", "rows", "count"),
        Column("positives", "positives", "count", short="pos"),
        Column("rate", "rate", "share"),
        Column("lift", "lift", "ratio"),
        Column("flag_rate", "flagged", "share", spelt_out="flagged so far"),
        Column("gain", "gain", "share"),
        Column("cumulative_lift", "lift so far", "ratio", short="cum lift"),
        Column("ks", "KS", "index"),
    ]
    rows = []
    for number, band in enumerate(found.bands, 1):
        at, cutoff = band.cumulative, as_level(band.cutoff, subject.levels) if subject.levels else band.cutoff
        own = [band.rows, band.positives, band.positives / band.rows, band.lift]
        rows.append(Row([number, cutoff, *own, at.flag_rate, at.sensitivity, at.lift, abs(at.youden)]))
    yield Table("gains", columns, rows)
    yield Sentence(
        "The bands have about equal sizes, and the riskiest is first. A band's rate is its share of positives, and its "
        "lift is that rate divided by the rate of all rows. The gain is the share of all positives found so far.",
        "aside",
    )
    yield from (Figure(name, choice) for name in CHARTS)


def record(found: Gains) -> dict[str, Any]:
    curve, columns = found.curve, report(found).table().to_columns()
    bands = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return {
        "label": curve.subject.label,
        "score": curve.subject.score,
        **metrics(found),
        "table": bands,
        "notes": curve.notes,
    }


def metrics(found: Gains) -> dict[str, Any]:
    return {name: getattr(found.curve, name) for name in ("auc", "gini", "ks")}
