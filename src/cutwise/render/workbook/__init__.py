"""A workbook in which the cut-off is a cell, and all that follows from it is a formula."""

from cutwise.render.workbook.comparison import write_comparison
from cutwise.render.workbook.findings import write_findings, write_model
from cutwise.render.workbook.live import write_live
from cutwise.render.workbook.sheets import Book
from cutwise.render.workbook.workings import MOST_SCORES, WORKING_SHEETS, Workings
from cutwise.study import Comparison, Study


def to_bytes(result: Study | Comparison, suffix: str = ".xlsx") -> bytes:
    book = Book()
    if isinstance(result, Comparison):
        write_comparison(book, result)
    else:
        front = book.sheet("Cut-off")
        write_findings(book.sheet("Findings"), result)
        if result.fit:
            write_model(book.sheet("Model"), result.fit)
        table, tally, chart = map(book.sheet, WORKING_SHEETS)
        write_live(Workings(result, front, table, tally, chart, MOST_SCORES))
    return book.to_bytes()
