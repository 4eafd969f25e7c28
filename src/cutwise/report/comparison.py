"""The report of a comparison."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from cutwise.core.metrics import METRICS
from cutwise.core.text import exactly
from cutwise.report import captions, paper, paper_tables, words
from cutwise.report.blocks import (
    Block,
    Cell,
    Column,
    Explorer,
    Figure,
    Kind,
    Report,
    Row,
    Section,
    Sentence,
    Shown,
    Table,
    lead_in,
)
from cutwise.report.closing import closing, warnings
from cutwise.report.glossary import of_comparison
from cutwise.stats.auc import auc_test
from cutwise.stats.differences import Difference
from cutwise.study import Choice, Comparison
from cutwise.study.contrasts import Contrast

MOST_DRAWN = 7
MOST_SIDE_BY_SIDE = 3
MOST_BRIEF_ROWS = 20
MARKER_FIGURES = {
    "sensitivity": "sens",
    "specificity": "spec",
    "precision": "PPV",
    "npv": "NPV",
    "lr_positive": "LR+",
    "lr_negative": "LR-",
}
ABOUT_THE_AUC = (
    "The AUC says how well a score ranks the positives above the negatives, whatever the cut-off: 0.5 is no better "
    "than a coin toss, and 1 is perfect. The nearer a curve runs to the top left corner, the better."
)


def report(comparison: Comparison) -> Report:
    curve = next(iter(comparison.curves.values()))
    best = max(comparison.curves, key=lambda name: comparison.curves[name].auc)
    headline = f"{words.brief(best)} has the highest AUC for finding {words.outcome(curve)}"
    if comparison.by:
        headline = (
            f"How well {words.brief(curve.subject.score)} finds {words.outcome(curve)}, by {words.brief(comparison.by)}"
        )
    drawn = comparison.leading(MOST_DRAWN) if comparison.reference else comparison
    charts = [Figure(name, drawn) for name in ("roc", "areas", "differences")]
    aucs = "; ".join(dict.fromkeys(each.auc.method for each in comparison.studies.values()))
    tests = "; ".join(dict.fromkeys(each.difference.method for each in comparison.differences))
    sections = [
        Section("The finding", [Sentence(comparison.sentence)], shown="brief"),
        warnings(comparison.notes),
        Section("", [lead_in(ABOUT_THE_AUC), Explorer(drawn.studies, charts)]),
        _curves(comparison, words.outcome(curve)),
        Section("The table of markers", _markers(comparison)),
        *_rules(comparison),
        _pairs(comparison),
        *(_contrast(place, each) for place, each in enumerate(comparison.contrasts, 1)),
        *closing(
            comparison.notes,
            in_short=f"Intervals: {aucs}. Differences: {tests}.",
            terms=of_comparison(comparison),
            methods=paper.of_comparison(comparison),
        ),
    ]
    lead, caption = words.brief(comparison.sentence, 900), captions.under_comparison(comparison)
    return Report(
        "Comparison of ROC curves",
        headline,
        lead,
        sections,
        main_table="markers" if comparison.has_markers else "curves",
        main_part="Comparison",
        caption=caption,
        for_paper=captions.of_comparison(comparison),
    )


def _curves(comparison: Comparison, sought: str) -> Section:
    columns = [
        Column("name", comparison.by or "score"),
        Column("rows", "rows", "count"),
        Column("auc", "AUC", "index"),
        Column("auc", "95% interval", "index", interval="bounds"),
        Column("condition", "cut-off", "cutoff", shown="brief"),
        Column("operator", "flag if", shown="full"),
        Column("cutoff", "cut-off", "cutoff", shown="full"),
    ]
    for name, short in (("sensitivity", "sens"), ("specificity", "spec")):
        columns += [
            Column(name, name, "share", short=short),
            Column(name, "95% interval", "share", interval="bounds", shown="full"),
        ]

    def row(name: str, choice: Choice) -> Row:
        at, intervals = choice.confusion, choice.intervals
        shares = [at.sensitivity, intervals.get("sensitivity"), at.specificity, intervals.get("specificity")]
        cutoff: list[Cell] = [f"{choice.operator} {exactly(choice.cutoff)}", choice.operator, choice.cutoff]
        return Row([name, choice.curve.subject.rows, choice.auc.value, choice.auc, *cutoff, *shares])

    said = Sentence(f"Each cut-off for {sought} is where sensitivity meets specificity.", "aside")
    table = Table("curves", columns, _first_few([row(*each) for each in comparison.studies.items()]))
    return Section("Each curve", [table, said], shown="nowhere" if comparison.has_markers else "everywhere")


def _rules(comparison: Comparison) -> Iterator[Section]:
    """Any grey zones and subgroups, and the tables that only a paper has."""
    yield Section("The grey zones", paper_tables.zones("zones", comparison.rules) if comparison.grey_zone else ())
    by_side = [Sentence(captions.BY_SIDE.strip(), "aside")] if comparison.grey_zone else []
    yield Section("By subgroup", [*paper_tables.subgroups(comparison.rules), *by_side] if comparison.subgroups else ())
    yield Section("", paper_tables.of_comparison(comparison), shown="nowhere")


def _first_few(rows: list[Row]) -> list[Row]:
    return [replace(row, shown="full") if place >= MOST_BRIEF_ROWS else row for place, row in enumerate(rows)]


def _markers(comparison: Comparison) -> Iterator[Block]:
    """A row for each, or with a few of them a column for each."""
    columns = [
        Column("name", comparison.by or "marker"),
        Column("rows", "n", "count", shown="full"),
        Column("auc", "AUC", "index", interval="both"),
        Column("auc_se", "SE", "index", spelt_out="standard error", shown="full"),
        Column("auc_p", "p", "p", spelt_out="p against 0.5"),
        Column("operator", "positive if", shown="nowhere"),
        Column("cutoff", "cut-off", "cutoff"),
    ]
    for name, short in MARKER_FIGURES.items():
        metric = METRICS[name]
        shown: Shown = "everywhere" if name in ("sensitivity", "specificity") else "full"
        columns.append(
            Column(name, short, metric.scale, spelt_out=paper_tables.title_of(name), interval="both", shown=shown)
        )
    rows = [
        Row(
            [
                name,
                each.curve.subject.rows,
                each.auc,
                *auc_test(each.curve, each.auc_method),
                each.operator,
                each.cutoff,
                *map(each.intervals.get, MARKER_FIGURES),
            ]
        )
        for name, each in comparison.studies.items()
    ]
    yield Table("markers", columns, rows, shown="nowhere")
    if not comparison.has_markers:
        return
    first = next(iter(comparison.studies.values()))
    how = f"chosen for {first.criterion.description}" if first.criterion else "given"
    widened = ", widened for that choice" if first.expected else ""
    yield Sentence(f"Each cut-off was {how}. Brackets are 95% intervals{widened}.", "aside")
    rows = [
        replace(row, cells=[*row.cells[:6], words.condition(each), *row.cells[7:]])
        for row, each in zip(rows, comparison.studies.values(), strict=True)
    ]
    if len(rows) > MOST_SIDE_BY_SIDE:
        yield Table("markers_shown", columns, _first_few(rows))
        return
    across = [Column("figure", ""), *(Column(name, name, None, interval="both") for name in comparison.curves)]
    down = [(place, column) for place, column in enumerate(columns) if place and column.shown != "nowhere"]
    yield Table(
        "markers_shown",
        across,
        [
            Row([column.spelt_out or column.title, *(row.cells[place] for row in rows)], kind=column.kind or "ratio")
            for place, column in down
        ],
    )


def _contrast(place: int, found: Contrast) -> Section:
    kind: Kind = "share" if found.is_share else "index"
    values = Table(
        f"contrast_{place}_values",
        [Column("name", ""), Column("value", found.title, kind, interval="both", short="")],
        _first_few([Row(each) for each in found.values.items()]),
    )
    has_counts = found.differences[0].only_first is not None
    columns = [Column("pair", "pair"), Column("difference", "difference", kind, interval="both")]
    columns += [
        Column(name, name.replace("_", " "), "count", shown="everywhere" if has_counts else "nowhere", short=name[5:])
        for name in ("only_first", "only_second")
    ]
    columns += [
        Column("p", "p", "p"),
        Column("p_holm", "Holm p", "p", shown="everywhere" if len(found.differences) > 1 else "nowhere"),
    ]
    rows = [
        Row([f"{each.first} - {each.second}", each.difference, each.only_first, each.only_second, each.p, each.p_holm])
        for each in found.differences
    ]
    return Section(words.capitalised(found.title), [values, Table(f"contrast_{place}", columns, _first_few(rows))])


def _pairs(comparison: Comparison) -> Section:
    columns = [
        Column("pair", "pair"),
        Column("difference", "difference", "change"),
        Column("", "95% interval", "index", interval="bounds"),
        Column("p", "p", "p"),
        Column("p_holm", "Holm p", "p"),
        Column("verdict", "verdict", shown="full", in_paper=False, is_answer=True),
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
    blocks: list[Block] = [
        lead,
        Table("differences", columns, _first_few([row(each) for each in comparison.differences])),
        Sentence("Holm's p allows for the number of pairs. Under 0.05, a difference is clear.", "aside", shown="brief"),
    ]
    if len(comparison.curves) > MOST_BRIEF_ROWS:
        blocks.append(
            Sentence(
                f"The first {MOST_BRIEF_ROWS} of {len(comparison.curves):,} are shown. A report has them all.",
                "aside",
                shown="brief",
            )
        )
    if test := comparison.all_equal:
        blocks.append(
            Sentence(
                f"Test of whether any AUCs differ: chi-square {test.chi2:.2f} on {test.df} df, {words.p_value(test.p)}."
            )
        )
    return Section(f"Each against {comparison.reference}" if comparison.reference else "Each pair", blocks)


def metrics(comparison: Comparison) -> dict[str, Any]:
    found: dict[str, Any] = {f"auc/{name}": curve.auc for name, curve in comparison.curves.items()}
    for each in comparison.differences:
        pair = f"{each.first}/{each.second}"
        found |= {f"difference/{pair}": each.difference.value, f"p_holm/{pair}": each.p_holm}
    return found
