"""CSV, TSV and other delimited text. Every cell is kept as text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import polars as pl

from cutwise.core.errors import CutwiseError
from cutwise.core.text import shortened
from cutwise.core.wording.note import Note
from cutwise.core.wording.options import option
from cutwise.core.wording.reading import rows_inside_quotes
from cutwise.data.files import limits
from cutwise.data.files.decoding import Text
from cutwise.data.files.first_pass import RAGGED, first_pass, may_be_blank, scan
from cutwise.data.files.header import find_header, first_rows, names_in, tidy
from cutwise.data.files.numerals import usual_mark
from cutwise.data.files.quoting import LINE_END, Delimited
from cutwise.data.files.sheet import Origin, Sheet, skipped
from cutwise.data.signs import may_name_subjects

_SEPARATORS = ",;\t|"
_SEPARATOR_SAMPLE = 16_000
_MARK_SAMPLE = 5_000


@dataclass(frozen=True, eq=False, kw_only=True)
class TextOrigin(Origin):
    """Where a table is in delimited text."""

    source: Delimited
    header_row: int

    def place(self, row: int, column: int) -> str:
        return f"line {_line(self.source, int(self.rows[row]))}"


def read_delimited(text: Text, wanted: Sequence[str], sep: str | None) -> Sheet:
    """The table below the header, with every row checked and the wanted columns loaded."""
    source = Delimited(text, _checked(sep) if sep is not None else _detected(text))
    strict = source.strict()
    head = first_rows(row for row, _ in source.rows(strict))
    limits.check_columns(max(map(len, head)))
    top = find_header(head, wanted)
    header = head[top]
    if names_in(header, wanted) < len(wanted):
        _refuse_unsplit(header, wanted)

    _, header_end = next(islice(source.rows(strict), top, None))
    # Polars takes text that starts with some letters after "x" for a zlib stream.
    from_header = b"\n" + strict[header_end:] if top or strict.startswith(b"x") else strict
    below = [row + [""] * (len(header) - len(row)) for row in head[top + 1 :]]
    first_cells = islice(chain.from_iterable(below), _MARK_SAMPLE)
    sheet = Sheet(
        header,
        scan(from_header, source.separator, [pl.String()] * len(header)),
        TextOrigin(rows=range(0), columns=range(len(header)), source=source, header_row=top),
        notes=skipped(top, 0),
        usual_mark=usual_mark(first_cells, "," if source.separator == ";" else "."),
        untyped=True,
    )
    folded = {tidy(name).casefold() for name in wanted}
    # Every command looks for repeated subjects, which would otherwise take a second pass.
    loaded = [
        at for at, name in enumerate(header) if tidy(name).casefold() in folded or (wanted and may_name_subjects(name))
    ]
    samples = {at: [row[at] for row in below] for at in loaded}
    unnamed = [at for at, name in enumerate(header) if not name.strip()]
    if samples and all(any(row[at].strip() for row in below) for at in unnamed):
        passed = first_pass(from_header, source.separator, len(header), samples)
        if passed and _has_plain_lines(strict, top + 1 + passed[0]):
            rows = range(top + 1, top + 1 + passed[0])
            return replace(sheet, origin=replace(sheet.origin, rows=rows), preloaded=passed[1])
    return _examined(sheet, _parsed(from_header, source, top, len(header)), source, top)


def _examined(sheet: Sheet, cells: pl.DataFrame, source: Delimited, top: int) -> Sheet:
    """The sheet with every cell loaded and checked, and without its empty rows and columns."""
    notes: tuple[Note, ...] = ()
    if not _has_plain_lines(source.text.utf8, top + 1 + len(cells)):
        _refuse_long_cells(cells, source, top)
        notes = _swallowed_rows(cells, source, top)
    filled = ~_empty_rows(cells)
    used = [at for at, name in enumerate(sheet.header) if name.strip() or not _is_blank(cells.to_series(at)).all()]
    return replace(
        sheet,
        header=[sheet.header[at] for at in used],
        cells=cells[:, used].filter(filled),
        origin=replace(sheet.origin, rows=filled.arg_true().to_numpy() + (top + 1), columns=used),
        notes=(*skipped(top, int((~filled).sum())), *notes),
    )


def _has_plain_lines(utf8: bytes, records: int) -> bool:
    """Whether each record is one line, and no line long enough to hold an overlong cell."""
    step = limits.CELL_BYTES // 2
    if any(utf8.find(b"\n", at, at + step) < 0 for at in range(0, len(utf8) - step, step)):
        return False
    return b'"' not in utf8 or utf8.count(b"\n") + (not utf8.endswith(b"\n")) == records


def _detected(text: Text) -> str:
    from clevercsv import Detector

    sample = text.utf8[:_SEPARATOR_SAMPLE].decode(errors="ignore").replace("\0", "")  # CleverCSV refuses NUL.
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


def _parsed(from_header: bytes, source: Delimited, top: int, width: int) -> pl.DataFrame:
    kinds = [pl.String()] * width
    try:
        return scan(from_header, source.separator, kinds).collect()
    except RAGGED:
        cells = scan(from_header, source.separator, kinds, truncate=True).collect()
        _refuse_long_rows(cells, source, top)
        return cells


def _refuse_long_rows(cells: pl.DataFrame, source: Delimited, top: int) -> None:
    """Let pass only the rows whose cells beyond the header are trailing separators.

    Where other rows leave the last column blank, a row that fills it and runs on may have slipped into it.
    """
    records = source.records().slice(top + 1)
    trimmed = records["body"].str.replace(rf'(?:\x{ord(source.separator):02x} *(?:"")? *)+$', "")
    trailing = records["body"].str.strip_prefix(trimmed).str.count_matches(source.separator, literal=True)
    long = records["cells"] > cells.width
    refused = records["cells"] - trailing > cells.width
    last_blank = _is_blank(cells[:, -1])
    if (last_blank & ~long & ~_empty_rows(cells)).any():
        refused |= long & ~last_blank
    for row in refused.arg_true().head(1):
        raise CutwiseError(
            f"There are {records['cells'][row]:,} cells at line {_line(source, top + 1 + row)} but "
            f"{cells.width:,} in the header: {shortened(records['body'][row], 80)!r}. Put quotes around any "
            f"text or number that has {source.separator!r} in it or, if that is no separator, give {option('sep')}."
        )


def _refuse_long_cells(cells: pl.DataFrame, source: Delimited, top: int) -> None:
    too_long = cells.select(pl.any_horizontal(pl.all().str.len_bytes() > limits.CELL_BYTES)).to_series()
    for row in too_long.arg_true().head(1):
        raise CutwiseError(
            f"A cell at line {_line(source, top + 1 + row)} is over the limit of {limits.CELL_BYTES:,} "
            "bytes. Look there for a stray quote, or leave that column out."
        )


def _swallowed_rows(cells: pl.DataFrame, source: Delimited, top: int) -> tuple[Note, ...]:
    """Two stray quotes make valid CSV in which the rows between them are one cell. Such text can be real."""
    if cells.width == 1:
        return ()
    breaks = pl.all().str.count_matches("\n", literal=True)
    separators = pl.all().str.count_matches(source.separator, literal=True)
    like_rows = cells.select(pl.any_horizontal((breaks > 0) & (separators >= breaks * (cells.width - 1))))
    return tuple(rows_inside_quotes(_line(source, top + 1 + row)) for row in like_rows.to_series().arg_true().head(1))


def _is_blank(column: pl.Series) -> pl.Series:
    return column.str.strip_chars().fill_null("") == ""


def _empty_rows(cells: pl.DataFrame) -> pl.Series:
    empty = cells.select(may_be_blank(pl.first())).to_series()
    for column in cells:
        if not empty.any():
            break
        empty &= _is_blank(column)
    return empty


def _line(source: Delimited, record: int) -> int:
    """The line on which a record starts."""
    if b'"' not in source.text.utf8:
        return record + 1
    return record + 1 + int(source.records()["body"].head(record).str.count_matches(LINE_END).sum())
