"""CSV, TSV and other delimited text. Every cell is kept as text."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import polars as pl

from cutwise.core.errors import CutwiseError
from cutwise.core.progress import advance
from cutwise.core.text import shortened
from cutwise.core.wording.note import Note
from cutwise.core.wording.options import option
from cutwise.data.files import limits
from cutwise.data.files.decoding import Text
from cutwise.data.files.first_pass import Loading, first_pass, scan
from cutwise.data.files.header import find_header, first_rows, names_in, tidy
from cutwise.data.files.long_sheet import LongSheet, lazy_frame
from cutwise.data.files.numerals import usual_mark
from cutwise.data.files.options import Options
from cutwise.data.files.quoting import Delimited, pieces_of
from cutwise.data.files.row_checks import (
    empty_rows,
    has_plain_lines,
    is_blank,
    parsed,
    refuse_long_cells,
    swallowed_rows,
)
from cutwise.data.files.sheet import Origin, Sheet, skipped
from cutwise.data.storage import Store, StoredColumns, ahead

_SEPARATORS = ",;\t|"
_SEPARATOR_SAMPLE = 16_000
_MARK_SAMPLE = 5_000


@dataclass(frozen=True, eq=False, kw_only=True)
class TextOrigin(Origin):
    """Where a table, or a part of one, is in delimited text. In any part but the first, `header_row` is -1."""

    source: Delimited
    header_row: int
    widest: int
    """The most cells in any row, which trailing separators may make more than the header has."""
    is_even: bool = False
    """Whether each record is a line with that many cells."""

    def place(self, row: int, column: int) -> str:
        return f"line {self.source.line_of(int(self.rows[row]))}"


@dataclass(frozen=True)
class _Layout:
    """What the first rows say about the whole table. Without `loading`, every cell is loaded at once."""

    header: Sequence[str]
    top: int
    header_end: int
    mark: str
    loading: Loading | None

    @classmethod
    def of(
        cls, source: Delimited, strict: bytes, wanted: Sequence[str], also_loaded: Callable[[str], bool]
    ) -> "_Layout":
        head = first_rows(row for row, _ in source.rows(strict))
        limits.check_columns(max(map(len, head)))
        top = find_header(head, wanted)
        header = head[top]
        if names_in(header, wanted) < len(wanted):
            _refuse_unsplit(header, wanted)
        _, header_end = next(islice(source.rows(strict), top, None))
        below = [row + [""] * (len(header) - len(row)) for row in head[top + 1 :]]
        mark = usual_mark(islice(chain.from_iterable(below), _MARK_SAMPLE), "," if source.separator == ";" else ".")
        folded = {tidy(name).casefold() for name in wanted}
        samples = {
            at: [row[at] for row in below]
            for at, name in enumerate(header)
            if tidy(name).casefold() in folded or also_loaded(tidy(name))
        }
        is_tidy = all(name.strip() or any(row[at].strip() for row in below) for at, name in enumerate(header))
        return cls(
            header, top, header_end, mark, Loading.suiting(len(header), samples) if samples and is_tidy else None
        )

    def header_row(self, source: Delimited) -> int:
        return self.top if source.span.start == source.text.start else -1

    def from_header(self, source: Delimited, strict: bytes) -> bytes:
        """The rows, below one line for Polars to skip. It takes text that starts with "x" for a zlib stream."""
        top = self.header_row(source)
        if top == 0 and not strict.startswith(b"x"):
            return strict
        return b"\n" + (strict if top < 0 else strict[self.header_end :])


@dataclass(frozen=True)
class _Piece:
    """The sheet of some records, with all the header's columns, of which some are `used`."""

    sheet: Sheet
    used: Collection[int]
    empty_rows: int = 0


def read_delimited(text: Text, wanted: Sequence[str], options: Options) -> Sheet:
    """The table below the header, with every row checked and the wanted columns loaded. A long one is in parts."""
    sources = pieces_of(text, _checked(options.sep) if options.sep is not None else _detected(text))
    first = next(sources)
    layout, is_long = _Layout.of(*first, wanted, options.also_loaded), first[0].span.stop < len(text.utf8)
    if is_long:
        pieces = list(_read_in_turn(layout, chain([first], sources), options.decimal))
    else:
        pieces = [_read_piece(layout, *first, options.decimal)]
    used = sorted({at for piece in pieces for at in piece.used})
    sheets = [_with_only(piece.sheet, used) for piece in pieces]
    swallowed = [note for sheet in sheets for note in sheet.notes][:1]
    notes = *skipped(layout.top, sum(piece.empty_rows for piece in pieces)), *swallowed
    return replace(LongSheet.of(sheets) if is_long else sheets[0], notes=notes)


def _read_in_turn(layout: _Layout, sources: Iterable[tuple[Delimited, bytes]], decimal: str | None) -> Iterator[_Piece]:
    """While one piece is put away, the next is parsed and a third is cut."""
    store = Store()
    for source, piece in ahead(
        (source, _read_piece(layout, source, strict, decimal)) for source, strict in ahead(sources)
    ):
        yield replace(piece, sheet=_put_away(piece.sheet, layout, source, store))
        advance(source.span.stop / len(source.text.utf8))


def _read_piece(layout: _Layout, source: Delimited, strict: bytes, decimal: str | None) -> _Piece:
    top, every = layout.header_row(source), range(len(layout.header))
    from_header = layout.from_header(source, strict)
    origin = TextOrigin(rows=range(0), columns=every, source=source, header_row=top, widest=len(every))
    cells = scan(from_header, source.separator, [pl.String()] * len(every))
    sheet = Sheet(layout.header, cells, origin, usual_mark=layout.mark, decimal=decimal, untyped=True)
    passed = layout.loading and first_pass(from_header, source.separator, layout.loading)
    if passed and has_plain_lines(strict, top + 1 + passed.rows):
        origin = replace(origin, rows=range(top + 1, top + 1 + passed.rows), is_even=passed.full)
        return _Piece(replace(sheet, origin=origin, preloaded=passed.columns), every)
    return _examined(sheet, origin, from_header)


def _examined(sheet: Sheet, origin: TextOrigin, from_header: bytes) -> _Piece:
    """The sheet with every cell loaded and checked, and without its empty rows."""
    source, top = origin.source, origin.header_row
    cells, widths = parsed(from_header, source, top, len(sheet.header))
    notes: tuple[Note, ...] = ()
    if not has_plain_lines(source.utf8, top + 1 + len(cells)):
        refuse_long_cells(cells, source, top)
        notes = swallowed_rows(cells, source, top)
    filled = ~empty_rows(cells)
    used = [at for at, name in enumerate(sheet.header) if name.strip() or not is_blank(cells.to_series(at)).all()]
    rows = filled.arg_true().to_numpy().astype(np.int32)
    widest = cells.width if widths is None else int(widths.to_numpy()[rows].max(initial=cells.width))
    origin = replace(origin, rows=rows + (top + 1), widest=widest)
    return _Piece(replace(sheet, cells=cells.filter(filled), origin=origin, notes=notes), used, len(cells) - len(rows))


def _put_away(sheet: Sheet, layout: _Layout, source: Delimited, store: Store) -> Sheet:
    """The sheet with its wanted columns in the store. Its text is parsed again if any other is asked for."""
    kinds, rows, preloaded = [pl.String()] * len(sheet.header), sheet.origin.rows, StoredColumns(store)

    def cells() -> pl.DataFrame:
        from_header = layout.from_header(source, source.strict(source.utf8))
        found = scan(from_header, source.separator, kinds, truncate=True).collect()
        return found if len(found) == len(rows) else found[np.asarray(rows) - (layout.header_row(source) + 1)]

    for at in layout.loading.wanted if layout.loading else ():
        preloaded[at] = sheet.preloaded[at] if at in sheet.preloaded else sheet.stored(at)
    lazy = lazy_frame({str(at): kind for at, kind in enumerate(kinds)}, lambda names: [cells().select(names)])
    return replace(sheet, cells=lazy, preloaded=preloaded, loaded=StoredColumns(store))


def _with_only(sheet: Sheet, used: Sequence[int]) -> Sheet:
    if len(used) == len(sheet.header):
        return sheet
    header, origin = [sheet.header[at] for at in used], replace(sheet.origin, columns=used)
    return replace(sheet, header=header, cells=sheet.cells.select(pl.nth(used)), origin=origin)


def _detected(text: Text) -> str:
    start = text.utf8[text.start : _SEPARATOR_SAMPLE]
    sample = start.decode(errors="ignore").replace("\0", "")  # CleverCSV refuses NUL.
    if set(sample).isdisjoint(_SEPARATORS[1:]):
        return ","
    from clevercsv import Detector  # It takes a seventh of a second to import.

    dialect = Detector().detect(sample, delimiters=_SEPARATORS)
    return (dialect and dialect.delimiter) or ","


def _checked(sep: str) -> str:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(sep.casefold(), sep)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise CutwiseError(
            f"{option('sep')} takes one plain character, such as ';' or '|', or the word tab, not {sep!r}."
        )
    return separator


def _refuse_unsplit(header: Sequence[str], wanted: Sequence[str]) -> None:
    for separator in _SEPARATORS + " ":
        pieces = [piece.strip('" ') for cell in header for piece in cell.split(separator)]
        if names_in(pieces, wanted) == len(wanted) and (separator != " " or len(header) == 1):
            typed = {"\t": "tab", " ": "space"}.get(separator, separator)
            raise CutwiseError(
                f"Its column names run together, as in {shortened(max(header, key=len), 60)!r}. "
                f"Give {option('sep', typed)}, or remove any quotes around whole lines."
            )
