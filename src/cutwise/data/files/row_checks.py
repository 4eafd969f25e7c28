"""The checks on delimited rows whose cells have all been loaded."""

import polars as pl

from cutwise.core.errors import CutwiseError
from cutwise.core.text import shortened
from cutwise.core.wording.note import Note
from cutwise.core.wording.options import option
from cutwise.core.wording.reading import rows_inside_quotes
from cutwise.data.files import limits
from cutwise.data.files.first_pass import RAGGED, may_be_blank, scan
from cutwise.data.files.quoting import Delimited, occurrences


def has_plain_lines(utf8: bytes, records: int) -> bool:
    """Whether each record is one line, and no line long enough to hold an overlong cell."""
    step = limits.CELL_BYTES // 2
    if any(utf8.find(b"\n", at, at + step) < 0 for at in range(0, len(utf8) - step, step)):
        return False
    return b'"' not in utf8 or occurrences(utf8, "\n") + (not utf8.endswith(b"\n")) == records


def parsed(from_header: bytes, source: Delimited, top: int, width: int) -> tuple[pl.DataFrame, pl.Series | None]:
    """The cells and, if any row has more than the header, the number in each."""
    kinds = [pl.String()] * width
    try:
        return scan(from_header, source.separator, kinds).collect(), None
    except RAGGED:
        cells, records = scan(from_header, source.separator, kinds, truncate=True).collect(), source.records()
        _refuse_long_rows(cells, records.slice(top + 1), source, top)
        return cells, records["cells"].slice(top + 1)


def _refuse_long_rows(cells: pl.DataFrame, records: pl.DataFrame, source: Delimited, top: int) -> None:
    """Let pass only the rows whose cells beyond the header are trailing separators.

    Where other rows leave the last column blank, a row that fills it and runs on may have slipped into it.
    """
    trimmed = records["body"].str.replace(rf'(?:\x{ord(source.separator):02x} *(?:"")? *)+$', "")
    trailing = records["body"].str.strip_prefix(trimmed).str.count_matches(source.separator, literal=True)
    long = records["cells"] > cells.width
    refused = records["cells"] - trailing > cells.width
    last_blank = is_blank(cells[:, -1])
    if (last_blank & ~long & ~empty_rows(cells)).any():
        refused |= long & ~last_blank
    for row in refused.arg_true().head(1):
        raise CutwiseError(
            f"There are {records['cells'][row]:,} cells at line {source.line_of(top + 1 + row)} but "
            f"{cells.width:,} in the header: {shortened(records['body'][row], 80)!r}. Put quotes around any "
            f"text or number that has {source.separator!r} in it or, if that is no separator, give {option('sep')}."
        )


def refuse_long_cells(cells: pl.DataFrame, source: Delimited, top: int) -> None:
    too_long = cells.select(pl.any_horizontal(pl.all().str.len_bytes() > limits.CELL_BYTES)).to_series()
    for row in too_long.arg_true().head(1):
        raise CutwiseError(
            f"A cell at line {source.line_of(top + 1 + row)} is over the limit of {limits.CELL_BYTES:,} "
            "bytes. Look there for a stray quote, or leave that column out."
        )


def swallowed_rows(cells: pl.DataFrame, source: Delimited, top: int) -> tuple[Note, ...]:
    """Two stray quotes make valid CSV in which the rows between them are one cell. Such text can be real."""
    if cells.width == 1:
        return ()
    breaks = pl.all().str.count_matches("\n", literal=True)
    separators = pl.all().str.count_matches(source.separator, literal=True)
    like_rows = cells.select(pl.any_horizontal((breaks > 0) & (separators >= breaks * (cells.width - 1))))
    return tuple(rows_inside_quotes(source.line_of(top + 1 + row)) for row in like_rows.to_series().arg_true().head(1))


def is_blank(column: pl.Series) -> pl.Series:
    return column.str.strip_chars().fill_null("") == ""


def empty_rows(cells: pl.DataFrame) -> pl.Series:
    """Which rows are blank in every cell."""
    empty = cells.select(may_be_blank(pl.first())).to_series()
    for column in cells:
        if not empty.any():
            break
        empty &= is_blank(column)
    return empty
