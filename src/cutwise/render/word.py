"""A report as a Word document for a journal: methods, results, ruled tables, figures and references."""

import io
import re
from collections.abc import Iterator
from typing import Any

import docx
from docx.enum.section import WD_ORIENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Mm, Pt, RGBColor

from cutwise.core.text import printable
from cutwise.render.picture import Picture
from cutwise.render.poster import alone
from cutwise.report.blocks import Column, Figure, Report, Sentence, Table
from cutwise.report.cells import cell_text
from cutwise.report.glossary import ZONE_NAMES
from cutwise.report.paper import in_clinical_words
from cutwise.report.references import references_in
from cutwise.report.words import capitalised

FONT = "Times New Roman"
LETTERS_ACROSS = 115
"""A table with more than this in a row turns the pages on their side."""
MOST_FIGURES = 6
ZONES = {ZONE_NAMES["yes"]: "rule in", ZONE_NAMES["review"]: "grey zone", ZONE_NAMES["no"]: "rule out"}
_MINUS = re.compile(r"(?<![\w%)])-(?=\d)")


def to_bytes(report: Report, suffix: str = ".docx") -> bytes:
    tables, figures = list(_tables(report)), list(_figures(report))
    grids = [(caption, _grid(table)) for caption, table in tables]
    document = _blank(on_its_side=any(sum(_widths(grid)) > LETTERS_ACROSS for _, grid in grids))
    document.core_properties.title = printable(report.headline)[:250]
    sentences = [block for each in report.in_medium("full") for block in each.blocks if isinstance(block, Sentence)]
    paragraphs = {each.title: each.text for each in sentences if each.role == "quotable"}
    for title, text in (paragraphs or {report.headline: report.lead}).items():
        document.add_heading(printable(title), 1)
        document.add_paragraph(printable(text))
    for number, (caption, grid) in enumerate(grids, 1):
        _caption(document, f"Table {number}.", caption).paragraph_format.keep_with_next = True
        _table(document, grid)
    for number, (caption, figure) in enumerate(figures, 1):
        holder = document.add_paragraph()
        picture = alone(figure, ".png", Picture(figure.key), ZONES if figure.name == "zones" else {})
        holder.add_run().add_picture(io.BytesIO(picture), Inches(4))
        holder.paragraph_format.keep_with_next, holder.paragraph_format.space_before = True, Pt(14)
        _caption(document, f"Figure {number}.", caption)
    notes = [in_clinical_words(each.text) for each in sentences if each.role == "note"]
    for title, texts in (
        ("References", references_in(" ".join(paragraphs.values()))),
        ("Notes for the authors", notes),
    ):
        if texts:
            document.add_heading(title, 1)
        for text in texts:
            document.add_paragraph(printable(text))
    document.save(file := io.BytesIO())
    return file.getvalue()


def _tables(report: Report) -> Iterator[tuple[str, Table]]:
    if report.for_paper is not None:
        tables = report.tables
        yield from (
            (caption, tables[name].in_medium("full")) for name, caption in report.for_paper.items() if name in tables
        )
        return
    for section in report.in_medium("full"):
        caption = f"{section.title.rstrip('.')}.".replace("?.", "?")
        yield from ((caption, each) for each in section.blocks if isinstance(each, Table))


def _figures(report: Report) -> Iterator[tuple[str, Figure]]:
    for each in report.figures[: MOST_FIGURES if report.for_paper is None else None]:
        caption = (
            f"{capitalised(each.key.replace('_', ' ').replace('roc', 'ROC curve'))}."
            if report.for_paper is None
            else report.for_paper.get(f"figure {each.key}")
        )
        if caption:
            yield caption, each


def _grid(table: Table) -> list[list[str]]:
    """The header and the rows as text, with real minus signs in the figures."""
    places = [place for place, column in enumerate(table.columns) if column.in_paper]
    header = [_title(table.columns[place]) for place in places]
    rows = []
    for row in table.rows:
        cells = ((row.cells[place], cell_text(row.cells[place], table.columns[place], row)) for place in places)
        rows.append([text if isinstance(cell, str) else _MINUS.sub("\N{MINUS SIGN}", text) for cell, text in cells])
    return [[printable(cell) for cell in row] for row in (header, *rows)]


def _title(column: Column) -> str:
    """A column of mixed figures under its own key is named by the user, and stays as it is spelt."""
    is_users = column.kind is None and column.key == column.title
    return (
        column.title if is_users or column.title == "p" else capitalised(column.title.replace("95% interval", "95% CI"))
    )


def _widths(grid: list[list[str]]) -> list[int]:
    """In letters. A header may take two lines."""
    return [
        min(max(*map(len, cells), len(title) // 2, *(len(word) + 1 for word in title.split())), 34) + 3
        for title, *cells in zip(*grid, strict=True)
    ]


def _blank(*, on_its_side: bool) -> Any:
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    page = document.sections[0]
    page.page_width, page.page_height = (Mm(297), Mm(210)) if on_its_side else (Mm(210), Mm(297))
    page.orientation = WD_ORIENT.LANDSCAPE if on_its_side else WD_ORIENT.PORTRAIT
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(22)
    for name, size in (("Normal", 11), ("Heading 1", 13)):
        style: Any = document.styles[name]
        style.element.get_or_add_rPr().get_or_add_rFonts().attrib.clear()
        style.font.name, style.font.size, style.font.color.rgb = FONT, Pt(size), RGBColor(0, 0, 0)
    return document


def _caption(document: Any, label: str, text: str) -> Any:
    paragraph = document.add_paragraph()
    paragraph.add_run(label).bold = True
    paragraph.add_run(f" {printable(text)}")
    paragraph.paragraph_format.space_before, paragraph.paragraph_format.space_after = Pt(14), Pt(4)
    return paragraph


def _table(document: Any, grid: list[list[str]]) -> None:
    """Three rules and no others: above and below the header, and under the last row."""
    table, widths, page = document.add_table(len(grid), len(grid[0])), _widths(grid), document.sections[0]
    room = page.page_width - page.left_margin - page.right_margin
    unit, table.autofit = min(room // sum(widths), Pt(6.5)), False
    for column, width in zip(table.columns, widths, strict=True):
        column.width = unit * width
    for place, (row, texts) in enumerate(zip(table.rows, grid, strict=True)):
        marks = ["w:cantSplit", *(["w:tblHeader"] if place == 0 else [])]
        row._tr.get_or_add_trPr().extend(map(OxmlElement, marks))
        sides = ["top", "bottom"] if place == 0 else ["bottom"] if place == len(grid) - 1 else []
        for column, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
            cell.width, paragraph = unit * widths[column], cell.paragraphs[0]
            run = paragraph.add_run(text)
            run.bold, run.font.size = place == 0, Pt(9.5 if unit > Pt(4.4) else 8)
            paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER if column else WD_ALIGN_PARAGRAPH.LEFT
            look = paragraph.paragraph_format
            look.space_before, look.space_after, look.line_spacing = Pt(2), Pt(2), 1
            look.keep_with_next = len(grid) < 25 and place < len(grid) - 1
            if sides:
                borders = OxmlElement("w:tcBorders")
                borders.extend(OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): "6"}) for side in sides)
                cell._tc.get_or_add_tcPr().append(borders)
