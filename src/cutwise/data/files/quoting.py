"""Where the cells and records of delimited text begin and end.

Polars is sure only of strict CSV, so looser text is first rewritten as that, record for record.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from cutwise.core.arrays import Ints
from cutwise.core.errors import CutwiseError
from cutwise.core.text import shortened
from cutwise.data import storage
from cutwise.data.files import limits
from cutwise.data.files.decoding import Text

LINE_END = r"\r?\r?\n|\r"
_QUOTED = r'"[^"]*(?:""[^"]*)*"'
_QUOTED_FOR_GOOD = r'"[^"]*+(?:""[^"]*+)*+"'  # Python's engine would otherwise keep every way back.


class _UnclosedQuoteError(Exception):
    """The offset and the text of a cell that opens a quote and does not close it."""


def after_last_line(utf8: bytes, stop: int) -> int:
    """Where the last line that surely ends before `stop` does so, or else 0."""
    return utf8.rfind(b"\n", 0, stop) + 1 or utf8.rfind(b"\r", 0, max(stop - 2, 0)) + 1


def pieces_of(text: Text, separator: str) -> Iterator[tuple["Delimited", bytes]]:
    """The text in runs of whole records, each with its `strict` form. A small file is one."""
    start = text.start
    while start < len(text.utf8):
        utf8 = text.utf8[start : start + storage.BLOCK_BYTES]
        is_last = start + len(utf8) == len(text.utf8)
        end = len(utf8) if is_last else _likely_end(utf8)
        while True:
            if not end:
                raise CutwiseError(
                    f"The row at line {text.line_at(start)} is over the limit of {storage.BLOCK_BYTES:,} bytes."
                )
            piece = Delimited(text, slice(start, start + end), separator)
            try:
                strict = piece.strict(utf8[:end])
                break
            except _UnclosedQuoteError as unclosed:
                offset, cell = unclosed.args
                end = after_last_line(utf8, offset)  # It may close in the next piece.
                if is_last or not end:
                    raise CutwiseError(
                        f"The quote that opens {shortened(cell, 60)!r} at line {text.line_at(start + offset)} "
                        "is not closed where its cell ends. Close or remove it."
                    ) from None
        yield piece, strict
        start += end


def _likely_end(utf8: bytes) -> int:
    """The end of one of the last lines: if there is one, of the last with an even number of quotes before it."""
    last = end = after_last_line(utf8, len(utf8))
    quotes = occurrences(utf8, '"', last) if b'"' in utf8 else 0
    while quotes % 2 and end and last - end < limits.CELL_BYTES:
        earlier = after_last_line(utf8, end - 1)
        quotes, end = quotes - utf8.count(b'"', earlier, end), earlier
    return end if end and not quotes % 2 else last


def occurrences(utf8: bytes, character: str, stop: int | None = None) -> int:
    """As `bytes.count` gives, in a quarter of its time."""
    return int(np.count_nonzero(np.frombuffer(utf8, np.uint8)[:stop] == ord(character)))


def _positions(utf8: bytes, character: str) -> Ints:
    return np.flatnonzero(np.frombuffer(utf8, np.uint8) == ord(character))


def _beside(utf8: bytes, positions: Ints, step: int) -> bytes:
    """The byte before (-1) or after (1) each position. At either end of the text, it is the position's own."""
    return np.frombuffer(utf8, np.uint8).take(positions + step, mode="clip").tobytes()


@dataclass(frozen=True, repr=False)
class Delimited:
    """A `span` of text that holds whole records, and the separator between their cells."""

    text: Text
    span: slice
    separator: str

    @property
    def utf8(self) -> bytes:
        return self.text.utf8[self.span]

    def line_of(self, record: int) -> int:
        """The line on which a record starts."""
        first = self.text.line_at(self.span.start) + record
        if b'"' not in self.utf8:
            return first
        return first + int(self.records()["body"].head(record).str.count_matches(LINE_END).sum())

    def strict(self, utf8: bytes) -> bytes:
        """The same records with quotes only around whole cells, and no line ended by a bare CR."""
        has_bare_returns = b"\r" in utf8 and bool(_beside(utf8, _positions(utf8, "\r"), 1).strip(b"\n"))
        if b'"' not in utf8:
            return re.sub(LINE_END.encode(), b"\n", utf8) if has_bare_returns else utf8
        # Quotes open and close in turn. A doubled one closes and opens again, so each has another quote outside it.
        quotes = _positions(utf8, '"')
        outside = _beside(utf8, quotes[::2], -1) + _beside(utf8, quotes[1::2], 1)
        if not (has_bare_returns or len(quotes) % 2 or outside.translate(None, f'"\r\n{self.separator}'.encode())):
            return utf8
        loose = (
            f"(?<![^{self._stops}])(?:{self._padding}(?P<quoted>{_QUOTED_FOR_GOOD}){self._padding}"
            f'(?![^{self._stops}])|(?P<bare>[^"{self._stops}]*+"[^{self._stops}]*+))|\r\r?\n|\r'
        )
        return re.sub(loose.encode(), _mended, utf8)

    def rows(self, strict: bytes) -> Iterator[tuple[list[str], int]]:
        """Each record's cells, and the offset of its end. For the first few: Polars reads the rest."""
        row = []
        pattern = rf"(?:({_QUOTED_FOR_GOOD})|([^{self._stops}]*+))(?:({self._sep})|\r?\n|\Z)"
        for match in re.finditer(pattern.encode(), strict):
            quoted, bare, more = match.groups()
            row.append((quoted[1:-1].replace(b'""', b'"') if quoted else bare).decode())
            if not more:
                yield row, match.end()
                row = []

    def records(self) -> pl.DataFrame:
        """Each record's own text, its line end and its number of cells."""
        record = rf"{self._cell}(?:{self._sep}{self._cell})*(?:{LINE_END}|\z)"
        whole, body = pl.first(), pl.col("body")
        records: pl.Series = as_series(self.utf8).str.extract_all(record)[0]
        return (
            records.to_frame()
            .lazy()
            .filter(whole != "")
            .select(whole, body=whole.str.strip_chars_end("\r\n"))
            .select(
                body,
                end=whole.str.strip_prefix(body),
                cells=(body + self.separator).str.count_matches(self._cell + self._sep),
            )
            .collect(engine="streaming")
        )

    @property
    def _sep(self) -> str:
        return rf"\x{ord(self.separator):02x}"

    @property
    def _stops(self) -> str:
        return rf"{self._sep}\r\n"

    @property
    def _padding(self) -> str:
        return "[" + " \t".replace(self.separator, "") + "]*"

    @property
    def _cell(self) -> str:
        return f"(?:{self._padding}{_QUOTED}{self._padding}|[^{self._stops}]*)"


def _mended(match: re.Match[bytes]) -> bytes:
    bare = match["bare"]
    if bare is None:
        return match["quoted"] or b"\n"
    if bare.lstrip().startswith(b'"') and bare.count(b'"') % 2:
        raise _UnclosedQuoteError(match.start(), bare.decode().strip())
    return b'"' + bare.replace(b'"', b'""') + b'"'


def as_series(utf8: bytes) -> pl.Series:
    """The text as one value, for Polars to search."""
    return pl.Series([utf8]).cast(pl.String)
