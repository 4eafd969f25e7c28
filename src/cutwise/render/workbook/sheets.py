"""Sheets that are filled from the top down. Text is never taken for a formula, a link or a number."""

import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from io import BytesIO
from typing import Any, TypeAlias

from xlsxwriter import Workbook
from xlsxwriter.utility import quote_sheetname, xl_range_abs

from cutwise.core.text import UNDEFINED, amount, printable, shortened, width
from cutwise.data.files.xlsx_writing import ExactNumber
from cutwise.render.workbook import styles
from cutwise.render.workbook.styles import Style

MOST_CHARACTERS = 16_000
"""Half of what a cell holds, since some characters count double."""

LINE_HEIGHT, ROW_HEIGHT, TALLEST_ROW = 13.5, 17.25, 409


@dataclass(frozen=True)
class Formula:
    """A formula, and its value for the viewers that do not calculate."""

    text: str
    value: float | str | None


Cell: TypeAlias = Formula | float | str | None


class Book:
    def __init__(self) -> None:
        self._content = BytesIO()
        self._formats: dict[tuple[Any, ...], Any] = {}
        self.raw = Workbook(self._content, {"in_memory": True, "default_format_properties": styles.BASE})
        # The present time would make each file differ from the last.
        self.raw.set_properties({"created": datetime(2000, 1, 1)})

    def sheet(self, name: str) -> "Sheet":
        plain = re.sub(r"[^\w .-]", "_", name).encode("utf-16-le")[: 2 * 31].decode("utf-16-le", "ignore")
        return Sheet(self, self.raw.add_worksheet(plain.strip()))

    def format(self, style: Style) -> Any:
        key = tuple(style.items())
        if key not in self._formats:
            self._formats[key] = self.raw.add_format(style)
        return self._formats[key]

    def to_bytes(self) -> bytes:
        self.raw.close()
        return self._content.getvalue()


class Sheet:
    """`row` is the next one to be written, counted from 0."""

    def __init__(self, book: Book, raw: Any) -> None:
        self.book, self.raw, self.row = book, raw, 0
        self._widths: Sequence[float] = ()
        raw.hide_gridlines(2)
        raw.set_default_row(ROW_HEIGHT)
        raw.set_paper(9)
        raw.set_landscape()
        raw.set_margins(0.5, 0.5, 0.5, 0.5)
        raw.fit_to_pages(1, 0)

    @property
    def name(self) -> str:
        return str(self.raw.name)

    def begin(self, title: str, widths: Sequence[float]) -> None:
        self._widths = widths
        for column, each in enumerate(widths):
            self.raw.set_column(column, column, each)
        self.paragraph(title, styles.TITLE)

    def range(self, row: int, column: int, rows: int = 1) -> str:
        return f"={quote_sheetname(self.name)}!{xl_range_abs(row, column, row + rows - 1, column)}"

    def put(self, row: int, column: int, cell: Cell, style: Style = styles.TEXT) -> None:
        look = self.book.format(style)
        if isinstance(cell, Formula):
            self.raw.write_formula(row, column, f"={cell.text}", look, _storable(cell.value))
        elif not isinstance(value := _storable(cell), str):
            self.raw.write_number(row, column, ExactNumber(value), look)
        elif value.startswith("<r>"):  # Some versions of XlsxWriter would pass this on as their own markup.
            self.raw.write_rich_string(row, column, *value[:2], value[2:], look)
        else:
            self.raw.write_string(row, column, value, look)

    def line(self, cells: Sequence[Cell], looks: Sequence[Style], last_spans: int = 1) -> None:
        """One row, as tall as its text needs. Its last cell may span several columns."""
        last, widths = len(cells) - 1, list(self._widths[: len(cells)])
        if last_spans > 1:
            self.raw.merge_range(self.row, last, self.row, last + last_spans - 1, "", self.book.format(looks[-1]))
            widths[-1] = sum(self._widths[last : last + last_spans])
        for column, (cell, style) in enumerate(zip(cells, looks, strict=True)):
            self.put(self.row, column, cell, style)
        if (height := max(map(_height, cells, looks, widths))) > ROW_HEIGHT:
            self.raw.set_row(self.row, min(height, TALLEST_ROW))
        self.row += 1

    def paragraph(self, text: Cell, style: Style = styles.TEXT, columns: int | None = None) -> None:
        self.line([text], [style], columns or len(self._widths))

    def heading(self, text: str) -> None:
        self.row += 1
        self.paragraph(text, styles.HEADING)

    def header(self, titles: Sequence[str], remark: str | None = None, remark_spans: int = 1) -> None:
        """Over a column of labels, columns of numbers, and perhaps one of remarks."""
        looks = [styles.HEADER, *[styles.HEADER | styles.RIGHT] * (len(titles) - 1)]
        if remark is not None:
            titles, looks = [*titles, remark], [*looks, styles.HEADER | {"indent": 1}]
        self.line(titles, looks, remark_spans)

    def table(self, columns: Sequence[tuple[str, Style]], rows: Iterable[Sequence[Cell]]) -> None:
        titles, looks = zip(*columns, strict=True)
        self.line(titles, [styles.HEADER | {"align": look.get("align", "left")} for look in looks])
        ruled = [look | styles.RULED for look in looks]
        for cells in rows:
            self.line(cells, ruled)

    def long_table(self, columns: Sequence[tuple[str, Style]], rows: Iterable[Sequence[Cell]]) -> None:
        """A table whose header stays in view, on screen and in print."""
        self.raw.freeze_panes(self.row + 1, 0)
        self.raw.repeat_rows(self.row)
        self.table(columns, rows)

    def notes(self, notes: Sequence[str]) -> None:
        if notes:
            self.heading("Notes")
        for note in notes:
            self.paragraph(note)


def _storable(value: float | str | None) -> float | str:
    if isinstance(value, str):
        return shortened(printable(value), MOST_CHARACTERS)
    if value is None:
        return UNDEFINED
    return value if math.isfinite(value) else amount(value)


def _height(cell: Cell, style: Style, room: float) -> float:
    """Spreadsheets do not fit a row to merged text, so its lines are counted here."""
    text, scale = cell.value if isinstance(cell, Formula) else cell, float(style.get("font_size", 10)) / 10
    if not (isinstance(text, str) and text and style.get("text_wrap")):
        return LINE_HEIGHT * scale + 3
    text = str(_storable(text))
    lines = textwrap.wrap(text, max(int(1.1 * room / scale * len(text) / width(text)), 1))
    return len(lines) * LINE_HEIGHT * scale + 3
