"""Numbers, lists and small grids in words, the same in every output."""

import html
import math
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

UNDEFINED = "n/a"
COLUMNS = 80


def printable(text: object) -> str:
    """Users' text with control codes spelt out, so that a terminal cannot act on them."""
    if str(text).isprintable():
        return str(text)
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in str(text))


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def listed(values: Iterable[object], most: int = 8) -> str:
    """The first few values, quoted, and how many more there are."""
    every = [each.item() if isinstance(each, np.generic) else each for each in values]
    shown = ", ".join(shortened(repr(each), 60) for each in every[:most])
    return shown if len(every) <= most else f"{shown} and {len(every) - most:,} more"


def counted(count: float, noun: str) -> str:
    return f"{amount(count)} {noun}{'' if count == 1 else 's'}"


def percent(share: float | None, digits: int = 1) -> str:
    """A share as a percentage, which reads 0% or 100% only when it is exactly that."""
    if share is None or math.isnan(share):
        return UNDEFINED
    unit = 10.0 ** -(digits + 2)
    if 0 < share < unit / 2:
        return f"<{unit:.{digits}%}"
    if 1 - unit / 2 <= share < 1:
        return f">{1 - unit:.{digits}%}"
    return f"{share:.{digits}%}"


def amount(value: float | None) -> str:
    """A count, a sum of money or a ratio, to about three figures but never short of whole units."""
    if value is None or math.isnan(value):
        return UNDEFINED
    if math.isinf(value):
        return "inf" if value > 0 else "-inf"
    return f"{value + 0:,.0f}" if abs(value) >= 100 or value == int(value) else f"{value:.3g}"


def exactly(cutoff: float | None) -> str:
    """A cut-off with every digit that it needs to be typed back in."""
    if cutoff is None or math.isnan(cutoff):
        return "nobody"
    return repr(float(cutoff) + 0.0).removesuffix(".0")


def as_level(cutoff: float | None, levels: Sequence[str]) -> str:
    """A cut-off as the ordered word that it stands for, if it does."""
    return levels[int(cutoff) - 1] if cutoff in range(1, len(levels) + 1) else exactly(cutoff)  # type: ignore[arg-type]


def width(text: str) -> int:
    """How many terminal columns the text takes."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def folded(text: str, room: int) -> list[str]:
    """The text in lines that fit, the later ones indented."""
    if width(text) <= room:
        return [text]
    letters = max(room * len(text) // width(text), 4)
    return textwrap.wrap(text, letters, subsequent_indent="  ", break_on_hyphens=False) or [""]


def wrapped(*paragraphs: str, indent: str = "") -> list[str]:
    return [
        line
        for each in map(printable, paragraphs)
        for line in textwrap.wrap(
            each, max(COLUMNS - width(each) + len(each), 40), subsequent_indent=indent, break_on_hyphens=False
        )
    ]


@dataclass(frozen=True)
class Grid:
    """Cells of text under a header. The columns at the places `left` are set to the left, and the others right."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: frozenset[int] = frozenset({0})

    @property
    def widths(self) -> list[int]:
        return [max(width(printable(cell)) for cell in column) for column in zip(self.header, *self.rows, strict=True)]

    @property
    def width(self) -> int:
        return sum(self.widths) + 2 * (len(self.header) - 1)

    def lines(self) -> list[str]:
        widths = self.widths

        def padded(cell: str, column: int) -> str:
            space = " " * (widths[column] - width(cell))
            return cell + space if column in self.left else space + cell

        rows = (map(printable, row) for row in (self.header, *self.rows))
        return ["  ".join(padded(cell, column) for column, cell in enumerate(row)).rstrip() for row in rows]

    def html(self) -> str:
        def row(tag: str, cells: Sequence[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        body = "".join(row("td", cells) for cells in self.rows)
        return f'<table class="tex2jax_ignore"><thead>{row("th", self.header)}</thead><tbody>{body}</tbody></table>'


class Displayed:
    """A result that shows itself, in a terminal and in a notebook, as a caption over a grid."""

    def _display(self) -> tuple[str, Grid]:
        raise NotImplementedError

    def __repr__(self) -> str:
        caption, grid = self._display()
        return "\n".join([*wrapped(*caption.splitlines()), *grid.lines()])

    def _repr_html_(self) -> str:
        caption, grid = self._display()
        paragraphs = (f'<p class="tex2jax_ignore">{html.escape(line)}</p>' for line in caption.splitlines())
        return "".join(paragraphs) + grid.html()
