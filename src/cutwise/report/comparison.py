"""The report of a comparison."""

from typing import Any

from cutwise.core.text import exactly
from cutwise.report import paper, words
from cutwise.report.blocks import Cell, Column, Explorer, Figure, Report, Row, Section, Sentence, Table, lead_in
from cutwise.report.closing import closing, warnings
from cutwise.report.glossary import of_comparison
from cutwise.stats.differences import Difference
from cutwise.study import Choice, Comparison

ABOUT_THE_AUC = (
    "The AUC says how well a score ranks the cases sought before the others, whatever the cut-off: 0.5 is no better "
    "than a coin toss, and 1 is perfect. The nearer a curve runs to the top left corner, the better."
)


def report(comparison: Comparison) -> Report:
    curve = next(iter(comparison.curves.values()))
    headline = f"Which score best finds {words.outcome(curve)}?"
    if comparison.by:
        headline = (
            f"How well {words.brief(curve.subject.score)} finds {words.outcome(curve)}, by {words.brief(comparison.by)}"
        )
    charts = [Figure(name, comparison) for name in ("roc", "areas", "differences")]
    aucs = "; ".join(dict.fromkeys(each.auc.method for each in comparison.studies.values()))
    tests = "; ".join(dict.fromkeys(each.difference.method for each in comparison.differences))
    sections = [
        Section("The finding", [Sentence(comparison.sentence)], shown="brief"),
        warnings(comparison.notes),
        Section("", [lead_in(ABOUT_THE_AUC), Explorer(comparison.studies, charts)]),
        _curves(comparison, words.outcome(curve)),
        _pairs(comparison),
        *closing(
            comparison.notes,
            in_short=f"Intervals: {aucs}. Differences: {tests}.",
            terms=of_comparison(comparison),
            methods=paper.of_comparison(comparison),
        ),
    ]
    lead, caption = words.brief(comparison.sentence, 900), paper.comparison_caption(comparison)
    return Report(
        "Comparison of ROC curves",
        headline,
        lead,
        sections,
        main_table="curves",
        main_part="Comparison",
        caption=caption,
    )


def _curves(comparison: Comparison, sought: str) -> Section:
    columns = [
        Column("name", comparison.by or "score"),
        Column("rows", "rows", "count"),
        Column("auc", "AUC", "index"),
        Column("auc", "95% interval", "index", interval="bounds"),
        Column("condition", "balance", "cutoff", shown="brief"),
        Column("operator", "flag if", shown="full"),
        Column("cutoff", "cut-off", "cutoff", shown="full"),
    ]
    for name, short in (("sensitivity", "sens"), ("specificity", "spec")):
        columns += [
            Column(name, short, "share", spelt_out=name),
            Column(name, "95% interval", "share", interval="bounds", shown="full"),
        ]

    def row(name: str, choice: Choice) -> Row:
        at, intervals = choice.confusion, choice.intervals
        shares = [at.sensitivity, intervals.get("sensitivity"), at.specificity, intervals.get("specificity")]
        cutoff: list[Cell] = [f"{choice.operator} {exactly(choice.cutoff)}", choice.operator, choice.cutoff]
        return Row([name, choice.curve.subject.rows, choice.auc.value, choice.auc, *cutoff, *shares])

    lead = lead_in(f"Each at the cut-off for {sought} where sensitivity meets specificity.")
    return Section("Each curve", [lead, Table("curves", columns, [row(*each) for each in comparison.studies.items()])])


def _pairs(comparison: Comparison) -> Section:
    columns = [
        Column("pair", "pair"),
        Column("difference", "difference", "change"),
        Column("", "95% interval", "index", interval="bounds"),
        Column("p", "p", "p"),
        Column("p_holm", "Holm p", "p"),
        Column("verdict", "verdict", shown="full"),
    ]

    def row(each: Difference) -> Row:
        verdict = "no test" if each.p_holm is None else "clear" if each.p_holm < 0.05 else "could be chance"
        return Row(
            [f"{each.first} - {each.second}", each.difference.value, each.difference, each.p, each.p_holm, verdict]
        )

    lead = lead_in(
        "A difference in AUC is called clear when Holm's p, which allows for the number of pairs, is under 0.05. The "
        "intervals are not adjusted."
    )
    return Section("Each pair", [lead, Table("differences", columns, [row(each) for each in comparison.differences])])


def metrics(comparison: Comparison) -> dict[str, Any]:
    found: dict[str, Any] = {f"auc/{name}": curve.auc for name, curve in comparison.curves.items()}
    for each in comparison.differences:
        pair = f"{each.first}/{each.second}"
        found |= {f"difference/{pair}": each.difference.value, f"p_holm/{pair}": each.p_holm}
    return found
