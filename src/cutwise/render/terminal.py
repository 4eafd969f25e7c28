"""A report as plain text for 80 columns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, zip_longest

from cutwise.core.text import COLUMNS, Grid, folded, printable, shortened, width, wrapped
from cutwise.report.blocks import Block, Report, Row, Sentence, Table
from cutwise.report.cells import cell_text

NARROWEST_TEXT = 14
MOST_LETTERS = 2000


def to_text(report: Report, *, verbose: bool = False) -> str:
    sections = _joined([section.blocks for section in report.in_medium("brief" if verbose else "glance")])
    paragraphs = ("\n".join(_lines(blocks)) for blocks in sections)
    return "\n\n".join(filter(None, paragraphs))


def note_lines(notes: Iterable[str]) -> list[str]:
    return wrapped(*(f"Note: {note}" for note in notes), indent="  ")


def table_lines(table: Table) -> list[str]:
    """The table with its full titles if it fits; else with its short ones, and its text folded as far as need be."""
    rows = [
        [
            shortened(printable(cell_text(*each, row, tight=True)), MOST_LETTERS)
            for each in zip(row.cells, table.columns, strict=False)
        ]
        for row in table.rows
    ]
    texts = frozenset({0, *(place for place, column in enumerate(table.columns) if column.kind == "text")})
    grid = Grid([column.title for column in table.columns], rows, texts)
    if grid.width > COLUMNS:
        grid = replace(grid, header=[each.title if each.short is None else each.short for each in table.columns])
    foldable = [place for place, column in enumerate(table.columns) if column.kind == "text"]
    return _folded(grid, foldable).lines()


def _folded(grid: Grid, foldable: Sequence[int]) -> Grid:
    """The grid with its widest columns of text narrowed, each cell of them going on in further lines."""
    widths, excess = grid.widths, grid.width - COLUMNS
    while excess > 0 and foldable and widths[widest := max(foldable, key=widths.__getitem__)] > NARROWEST_TEXT:
        widths[widest] -= 1
        excess -= 1

    def lines(cells: Sequence[str]) -> list[list[str]]:
        parts = [folded(printable(cell), room) for cell, room in zip(cells, widths, strict=True)]
        return [list(line) for line in zip_longest(*parts, fillvalue="")]

    header, *rows = (line for cells in (grid.header, *grid.rows) for line in lines(cells))
    return replace(grid, header=header, rows=rows)


def _joined(sections: Sequence[Sequence[Block]]) -> list[list[Block]]:
    """The sections' blocks, with each table that continues another put under it."""
    joined: list[list[Block]] = []
    for blocks in sections:
        own: list[Block] = []
        for block in blocks:
            last = joined[-1][-1] if joined else None
            if isinstance(block, Table) and block.continues is not None and isinstance(last, Table):
                joined[-1][-1] = replace(last, rows=[*last.rows, *_continuation(block, len(last.columns))])
            elif isinstance(block, Table | Sentence):
                own.append(block)
        joined += [own] if own else []
    return joined


def _continuation(table: Table, columns: int) -> Iterator[Row]:
    """The rows with their first cells made one, so that the rest fall under the other table's columns."""
    if table.continues:
        yield Row([table.continues, *[""] * (columns - 1)])
    leading = len(table.columns) - columns + 1
    for row in table.rows:
        names = (cell_text(cell, column, row) for cell, column in zip(row.cells[:leading], table.columns, strict=False))
        yield replace(row, cells=[": ".join(names), *row.cells[leading:]])


def _lines(blocks: Sequence[Block]) -> Iterator[str]:
    for _, alike in groupby(blocks, type):
        run = list(alike)
        yield from _side_by_side([table_lines(each) for each in run if isinstance(each, Table)])
        for each in run:
            if isinstance(each, Sentence) and each.role == "note":
                yield from note_lines([each.text])
            elif isinstance(each, Sentence):
                yield from wrapped(each.text, indent="  " if each.role == "aside" else "")


def _side_by_side(tables: Sequence[list[str]]) -> list[str]:
    """Tables beside each other as far as they fit, and else one above the other."""
    left = tables[0] if tables else []
    for right in tables[1:]:
        edge = max(map(width, left)) + 3
        if edge + max(map(width, right)) > COLUMNS:
            left = [*left, "", *right]
        else:
            pairs = zip_longest(left, right, fillvalue="")
            left = [(one + " " * (edge - width(one)) + other).rstrip() for one, other in pairs]
    return left
