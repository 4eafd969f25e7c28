"""A report's sections as plain values, with a sheet for each of its parts."""

import math
from collections.abc import Sequence

from cutwise.core.text import exactly
from cutwise.render.workbook import styles
from cutwise.render.workbook.sheets import Book, Cell, Sheet
from cutwise.render.workbook.styles import RULED, TEXT, Style
from cutwise.report import blocks
from cutwise.report.blocks import Block, Kind, Outcomes, Report, Sentence, Table
from cutwise.report.words import capitalised
from cutwise.stats.interval import Interval

FIRST_WIDTH, WIDTH = 36, 13
TEXT_COLUMNS = 9
"""How many columns a paragraph spans."""
LONGEST_SHOWN_CUTOFF = 11


def write_parts(book: Book, report: Report, aside: str = "") -> Sheet:
    """Write every part, and return the main one's sheet."""
    sections = list(report.in_medium("full"))
    tables = [block for each in sections for block in each.blocks if isinstance(block, Table)]
    columns = max([TEXT_COLUMNS, *(len(table.flat().columns) for table in tables)])
    sheets: dict[str, Sheet] = {}
    for part in dict.fromkeys([report.main_part, *(each.part for each in sections if each.part)]):
        sheets[part] = book.sheet(part)
        sheets[part].begin(
            report.headline if part == report.main_part else part, [FIRST_WIDTH, *[WIDTH] * (columns - 1)]
        )
    main = sheets[report.main_part]
    main.paragraph(report.lead, styles.LEAD)
    main.paragraph(f"{report.kicker}. {aside}".strip(), styles.ASIDE)
    for section in sections:
        if section.title:
            sheets[section.part or report.main_part].heading(section.title)
        for block in section.blocks:
            _write(sheets[section.part or report.main_part], block)
    return main


def _write(sheet: Sheet, block: Block) -> None:
    if isinstance(block, Table):
        _write_table(sheet, block.flat())
    elif isinstance(block, Outcomes):
        for _, count, name, meaning in block.parts:
            sheet.line(
                [capitalised(name), count, meaning],
                [TEXT | RULED, styles.amounts(1) | RULED, styles.REMARK],
                TEXT_COLUMNS - 2,
            )
    elif isinstance(block, Sentence) and block.title:
        sheet.line([capitalised(block.title), block.text], [TEXT | RULED] * 2, TEXT_COLUMNS - 1)
    elif isinstance(block, Sentence):
        sheet.paragraph(block.text, styles.ASIDE if block.role == "aside" else TEXT, TEXT_COLUMNS)


def _write_table(sheet: Sheet, table: Table) -> None:
    """A last column of text takes the rest of a paragraph's width."""
    spans = max(TEXT_COLUMNS - len(table.columns) + 1, 1) if table.columns[-1].kind == "text" else 1
    texts = [place == 0 or column.kind == "text" for place, column in enumerate(table.columns)]
    sides: list[Style] = [{"indent": 1} if text else styles.RIGHT for text in texts]
    sides[0] = {} if table.columns[0].kind == "text" else styles.RIGHT
    sheet.line([capitalised(column.title) for column in table.columns], [styles.HEADER | each for each in sides], spans)
    down = list(zip(*(row.cells for row in table.rows), strict=True))
    for row in table.rows:
        cells, looks = [], []
        for place, (cell, column) in enumerate(zip(row.cells, table.columns, strict=True)):
            kind = column.kind or row.kind
            alike = down[place] if column.kind == "count" else [cell]
            cells.append(_stored(cell, kind))
            looks.append(_style(kind, cell, alike) | sides[place] | RULED | (styles.BOLD if row.marked else {}))
        sheet.line(cells, looks, spans)


def _stored(cell: blocks.Cell, kind: Kind) -> Cell:
    """A cut-off is text if a spreadsheet would show it rounded, since then it could not be typed back in."""
    assert not isinstance(cell, Interval)
    if kind == "cutoff" and not isinstance(cell, str) and (cell is None or len(exactly(cell)) > LONGEST_SHOWN_CUTOFF):
        return exactly(cell)
    return cell


def _style(kind: Kind, cell: blocks.Cell, likes: Sequence[blocks.Cell]) -> Style:
    """Counts and money are shown alike all down a column."""
    if kind == "count":
        sizes = [abs(each) for each in likes if isinstance(each, int | float) and math.isfinite(each)]
        whole = all(each == int(each) for each in sizes) and max(sizes, default=0) < 1e11
        return styles.amounts(1 if whole else max(sizes))
    if kind in ("coefficient", "odds"):
        return styles.of_coefficient(cell if isinstance(cell, float) else None)
    return styles.OF_KIND[kind]
