"""Opening a file and handing it to the reader of its format, which its content decides."""

import gzip
import math
import os
import re
import sys
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cutwise.core.errors import CutwiseError
from cutwise.core.text import listed
from cutwise.core.wording.options import option
from cutwise.data import storage
from cutwise.data.files import limits
from cutwise.data.files.columnar import columnar_format, read_columnar, read_delta, read_parts
from cutwise.data.files.decoding import decode
from cutwise.data.files.delimited import read_delimited
from cutwise.data.files.folders import is_delta
from cutwise.data.files.json_lines import read_json_lines
from cutwise.data.files.options import Options
from cutwise.data.files.output import STANDARD_STREAM
from cutwise.data.files.sheet import Sheet
from cutwise.data.files.statistical import read_statistical
from cutwise.data.storage import Store

Paths = str | Path | Sequence[str | Path]

_START_BYTES = 1_000_000
_GZIP = b"\x1f\x8b"
_WORKBOOK = rb"PK\x03\x04|\xd0\xcf\x11\xe0"
_STATISTICAL = {
    "SAS": rb"\x00{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
    "SPSS": rb"\$FL[23]",
    "Stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
}
# A remark or a code fence may come first, so that it is refused as a line of JSON and not of CSV.
_JSON_LINES = rb'\s*(?:(?:#|//|```).*\s+)?\{\s*["}]'
_OTHER_TEXT = {
    "a web page or XML": rb"(?i)\s*<(?:\?xml|!doctype|html|table)",
    "a JSON document": rb"\s*\[\s*[{\[\]]",
    "in Weka's ARFF format": rb"(?i)(?:\s*+%[^\r\n]*+)*+\s*+@relation\s",
}
_OPTIONS = {
    "a workbook": {"sheet"},
    "delimited text": {"encoding", "sep"},
    "JSON Lines": {"encoding"},
    **{kind: {"encoding"} for kind in _STATISTICAL},
}
"""The options that have an effect on each format. `decimal` has one wherever there is text."""


def read(
    path: Paths,
    columns: Sequence[str] = (),
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
) -> Sheet:
    """Read a table from delimited text, a workbook, Parquet, Arrow, Delta Lake, JSON Lines, SAS, SPSS or Stata.

    Args:
        path: A file, gzipped or not; "-" for standard input; a folder; or a list of Parquet or Arrow files or folders.
        columns: Names that must be there. They find the header row and the sheet; all columns are kept.
        sheet: A workbook's sheet. By default, the one that has the columns.
        encoding: The encoding of text. By default, the UTF family and Windows' code pages are told apart.
        sep: The separator of delimited text. By default, a comma, semicolon, tab or pipe is found.
        decimal: "." or ",", for numbers written as text. By default, each column shows its own.
    """
    return read_with(path, columns, Options(sheet, encoding, sep, decimal))


def read_with(path: Paths, columns: Sequence[str], options: Options) -> Sheet:
    """As `read`, with the options together."""
    paths = [os.fspath(each) for each in ([path] if isinstance(path, str | os.PathLike) else path)]
    wanted = [columns] if isinstance(columns, str) else list(columns)
    if not paths:
        raise CutwiseError("Name a file to read.")
    if options.decimal not in (None, ".", ","):
        raise CutwiseError(f"{option('decimal')} takes '.' or ',', not {options.decimal!r}.")
    name = "standard input" if paths == [STANDARD_STREAM] else listed(paths, 3) if paths[1:] else repr(paths[0])
    try:
        kind, table = _table(paths, wanted, options)
        limits.check_columns(len(table.names))
        if not options.borrowed:
            _refuse_idle(options, kind, table)
        if not len(table):
            raise CutwiseError("It has no rows of data. Export the table again.")
    except (CutwiseError, OSError) as error:
        raise CutwiseError(f"Cannot read {name}. {_cause(error)}") from error.__cause__
    table = replace(table, decimal=options.decimal, source=name)
    for column in wanted:
        table.find(column)
    return table


def _cause(error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return "There is no such file. Check its name and its folder."
    if isinstance(error, OSError):
        return f"{error.strerror}. Check its name, and that you may read it."
    return str(error)


def _refuse_idle(options: Options, kind: str, table: Sheet) -> None:
    for name in ("sheet", "encoding", "sep"):
        if getattr(options, name) is not None and name not in _OPTIONS.get(kind, ()):
            raise CutwiseError(f"It is {kind}, on which {option(name)} has no effect. Leave that out.")
    if options.decimal and not table.has_text:
        raise CutwiseError(f"It has no numbers written as text, so {option('decimal')} has no effect. Leave it out.")
    if options.decimal and table.stream is not None:
        raise CutwiseError(f"It is too large to load, so {option('decimal')} has no effect. Leave it out.")


def _table(paths: Sequence[str], wanted: Sequence[str], options: Options) -> tuple[str, Sheet]:
    """The name of the format, and the table."""
    path = Path(paths[0])
    if paths == [STANDARD_STREAM]:
        if sys.stdin is None or sys.stdin.isatty():
            raise CutwiseError("Nothing is piped in. Pipe a table in, or name a file.")
        return _table_in(_unpacked(_copied(sys.stdin.buffer)), wanted, options)
    if len(paths) == 1 and is_delta(path):
        return "a Delta Lake table", read_delta(path)
    if len(paths) > 1 or path.is_dir():
        return "Parquet or Arrow", read_parts([Path(each) for each in paths])
    if path.is_char_device():
        raise CutwiseError("It is a device. Name a file.")
    if not path.is_file():  # A pipe can be read only once.
        with path.open("rb") as stream:
            return _table_in(_unpacked(_copied(stream)), wanted, options)
    kind = columnar_format(path)
    if kind:
        return kind, read_columnar(path, kind)
    if path.stat().st_size > storage.BLOCK_BYTES:
        return _table_in(_unpacked(Store(path.open("rb"))), wanted, options)
    with path.open("rb") as stream:  # A small file is let go at once, so that it may be changed or deleted.
        return _table_in(_unpacked(_copied(stream)), wanted, options)


def _table_in(data: Store, wanted: Sequence[str], options: Options) -> tuple[str, Sheet]:
    start = data[:_START_BYTES]
    kind = columnar_format(start)
    if kind:
        return kind, read_columnar(limits.held(data)[:], kind)
    if re.match(_WORKBOOK, start):
        from cutwise.data.files.workbook import read_workbook

        return "a workbook", read_workbook(limits.held(data)[:], wanted, options.sheet, insist=not options.borrowed)
    for kind, signature in _STATISTICAL.items():
        if re.match(signature, start):
            return kind, read_statistical(limits.held(data)[:], kind, options.encoding)

    text = decode(data, options.encoding)
    start = text.utf8[text.start : _START_BYTES]
    if not start.strip():
        raise CutwiseError("It is empty. Save or export the table again.")
    for kind, signature in _OTHER_TEXT.items():
        if re.match(signature, start):
            raise CutwiseError(f"It is {kind}. Save the table as CSV, xlsx or JSON Lines.")
    if re.match(_JSON_LINES, start):
        kind, table = "JSON Lines", read_json_lines(text)
    else:
        kind, table = "delimited text", read_delimited(text, wanted, options)
    return kind, replace(table, notes=(*text.notes, *table.notes))


def _copied(stream: Any, most: float = math.inf) -> Store:
    copy = Store()
    while block := stream.read(storage.BLOCK_BYTES):
        copy.append(block)
        limits.check_bytes(len(copy), most)
    return copy


def _unpacked(data: Store) -> Store:
    if data[: len(_GZIP)] != _GZIP:
        return data
    try:
        with gzip.open(data.rewound()) as stream:
            return _copied(stream, limits.unpacked_bytes(len(data)))
    except (OSError, EOFError, zlib.error) as error:
        raise CutwiseError(f"It is a damaged gzip file ({error}). Copy or pack it again.") from error
