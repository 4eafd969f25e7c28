"""A sheet that compares the curves, and then a live sheet for each."""

from cutwise.core.text import shortened
from cutwise.render.workbook import styles
from cutwise.render.workbook.charts import add_overlay
from cutwise.render.workbook.findings import bounds, cutoff_cell
from cutwise.render.workbook.live import write_live
from cutwise.render.workbook.sheets import Book, Sheet
from cutwise.render.workbook.styles import INDEX, NUMBER, P_VALUE, SHARE, TEXT
from cutwise.render.workbook.workings import MOST_SCORES, WORKING_SHEETS, Workings
from cutwise.study import Comparison

_BOUNDS = (("95% low", INDEX), ("95% high", INDEX))


def write_comparison(book: Book, comparison: Comparison) -> None:
    summary, studies = book.sheet("Comparison"), comparison.studies
    # The numbers keep the names apart, however they are cut short.
    fronts = [book.sheet(f"{number}. {name}") for number, name in enumerate(studies, 1)]
    most_scores = min(MOST_SCORES, 3 * MOST_SCORES // len(studies))
    curves = []
    for number, (front, (name, study)) in enumerate(zip(fronts, studies.items(), strict=True), 1):
        table, tally, chart = (book.sheet(f"{title} {number}") for title in WORKING_SHEETS)
        work = Workings(study, front, table, tally, chart, most_scores, local_names=True)
        write_live(work, f", where {comparison.by} is {name}" if comparison.by else "")
        chart.put(2, 0, f"{shortened(name, 24)} (AUC {study.auc.value:.3f})", {"font_color": styles.GREY})
        curves.append((work, chart.range(2, 0)))
    _write_summary(summary, comparison)
    add_overlay(summary, curves)


def _write_summary(sheet: Sheet, comparison: Comparison) -> None:
    subject = next(iter(comparison.curves.values())).subject
    title = f"{subject.score} by {comparison.by}" if comparison.by else "The scores compared"
    sheet.begin(f"{title}, for {subject.outcome}", (34, *[13] * 8))
    sheet.raw.set_portrait()
    sheet.paragraph(comparison.sentence, styles.LEAD)
    sheet.paragraph("Each curve has a numbered sheet, in which to try a cut-off of your own.", styles.ASIDE)

    sheet.heading("Each curve, and where its sensitivity meets its specificity")
    columns = [(comparison.by or "Score", TEXT), ("Rows", styles.amounts(1)), ("AUC", INDEX), *_BOUNDS]
    columns += [("Flag if", NUMBER), ("Cut-off", NUMBER), ("Sensitivity", SHARE), ("Specificity", SHARE)]
    sheet.table(
        columns,
        (
            [
                name,
                study.curve.subject.rows,
                *bounds(study.auc),
                study.choice.operator,
                cutoff_cell(study.choice.cutoff),
                study.choice.confusion.sensitivity,
                study.choice.confusion.specificity,
            ]
            for name, study in comparison.studies.items()
        ),
    )

    tests = comparison.differences
    methods = ", ".join(dict.fromkeys(each.difference.method for each in tests))
    sheet.heading("Differences in AUC")
    sheet.table(
        [("Pair", TEXT), ("Difference", INDEX), *_BOUNDS, ("p", P_VALUE), ("p (Holm)", P_VALUE)],
        ([f"{each.first} less {each.second}", *bounds(each.difference), each.p, each.p_holm] for each in tests),
    )
    sheet.paragraph(f"Method: {methods}. Holm's p allows for the number of pairs.", styles.ASIDE)
    sheet.notes(comparison.notes)
