"""A workbook: the report as plain values, and sheets on which the cut-off is a cell and all else a formula."""

from collections.abc import Mapping

from cutwise.core.text import shortened
from cutwise.render.workbook import styles
from cutwise.render.workbook.card import write_card
from cutwise.render.workbook.charts import add_overlay
from cutwise.render.workbook.layout import write_parts
from cutwise.render.workbook.live import write_live
from cutwise.render.workbook.sheets import Book, Sheet
from cutwise.render.workbook.workings import MOST_SCORES, WORKING_SHEETS, Workings
from cutwise.report.blocks import Explorer, LiveCard, Report
from cutwise.study import Choice


def to_bytes(report: Report, suffix: str = ".xlsx") -> bytes:
    book = Book()
    blocks = [block for section in report.in_medium("full") for block in section.blocks]
    choices = next((block.choices for block in blocks if isinstance(block, Explorer)), {})
    for card in (block for block in blocks if isinstance(block, LiveCard)):
        write_card(book, book.sheet("Try the card"), card.choice.rule.terms)
    if len(choices) == 1:
        front = book.sheet("Cut-off")
        write_parts(book, report, "These are plain values for the chosen cut-off, and do not follow the yellow cell.")
        table, tally, chart = map(book.sheet, WORKING_SHEETS)
        write_live(Workings(next(iter(choices.values())), front, table, tally, chart, MOST_SCORES))
    elif choices:
        summary = write_parts(book, report, "Each curve has a numbered sheet, in which to try a cut-off of your own.")
        _write_several(book, summary, choices)
    else:
        write_parts(book, report)
    return book.to_bytes()


def _write_several(book: Book, summary: Sheet, choices: Mapping[str, Choice]) -> None:
    # The numbers keep the names apart, however they are cut short.
    fronts = [book.sheet(f"{number}. {name}") for number, name in enumerate(choices, 1)]
    most_scores = min(MOST_SCORES, 3 * MOST_SCORES // len(choices))
    curves = []
    for number, (front, (name, choice)) in enumerate(zip(fronts, choices.items(), strict=True), 1):
        table, tally, chart = (book.sheet(f"{title} {number}") for title in WORKING_SHEETS)
        work, by = (
            Workings(choice, front, table, tally, chart, most_scores, local_names=True),
            choice.curve.subject.segmented_by,
        )
        write_live(work, f", where {by} is {name}" if by else "")
        chart.put(2, 0, f"{shortened(name, 24)} (AUC {choice.auc.value:.3f})", {"font_color": styles.GREY})
        curves.append((work, chart.range(2, 0)))
    add_overlay(summary, curves)
