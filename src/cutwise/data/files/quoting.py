"""Where the cells and records of delimited text begin and end.

Polars is sure only of strict CSV, so looser text is first rewritten as that, record for record.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from cutwise.core.errors import CutwiseError
from cutwise.core.text import shortened
from cutwise.data.files.decoding import Text

LINE_END = r"\r?\r?\n|\r"
_QUOTED = r'"[^"]*(?:""[^"]*)*"'
_QUOTED_FOR_GOOD = r'"[^"]*+(?:""[^"]*+)*+"'  # Python's engine would otherwise keep every way back.


@dataclass(frozen=True, repr=False)
class Delimited:
    """Text and the separator between its cells."""

    text: Text
    separator: str

    def strict(self) -> bytes:
        """The same records with quotes only around whole cells, and no line ended by a bare CR."""
        utf8 = self.text.utf8
        if b'"' not in utf8:
            if b"\r" in utf8 and utf8.count(b"\r") != utf8.count(b"\r\n"):
                return re.sub(LINE_END.encode(), b"\n", utf8)
            return utf8
        cell = f'(?:{_QUOTED}|[^"{self._stops}]*)'
        if self._whole().str.contains(rf"\A{cell}(?:(?:{self._sep}|\r?\n){cell})*\z").item():
            return utf8
        loose = (
            f"(?<![^{self._stops}])(?:{self._padding}(?P<quoted>{_QUOTED_FOR_GOOD}){self._padding}"
            f'(?![^{self._stops}])|(?P<bare>[^"{self._stops}]*+"[^{self._stops}]*+))|\r\r?\n|\r'
        )
        return re.sub(loose.encode(), self._mended, utf8)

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
        records: pl.Series = self._whole().str.extract_all(record)[0]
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

    def _mended(self, match: re.Match[bytes]) -> bytes:
        bare = match["bare"]
        if bare is None:
            return match["quoted"] or b"\n"
        if bare.lstrip().startswith(b'"') and bare.count(b'"') % 2:
            raise CutwiseError(
                f"The quote that opens {shortened(bare.decode().strip(), 60)!r} at line "
                f"{self.text.line_at(match.start())} is not closed where its cell ends. Close or remove it."
            )
        return b'"' + bare.replace(b'"', b'""') + b'"'

    def _whole(self) -> pl.Series:
        return pl.Series([self.text.utf8]).cast(pl.String)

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
