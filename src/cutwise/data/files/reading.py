"""Opening a file and handing it to the reader of its format, which its content decides."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cutwise.core.errors import CutwiseError
from cutwise.data.files import limits
from cutwise.data.files.decoding import decode
from cutwise.data.files.delimited import read_delimited
from cutwise.data.files.output import STANDARD_STREAM
from cutwise.data.files.records import read_json_lines, read_parquet, read_statistical
from cutwise.data.files.sheet import Sheet

_GZIP = b"\x1f\x8b"
_PARQUET = rb"PAR1[\0-\x08\x15]"
_SIGNATURES = {
    "Parquet": _PARQUET,
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "SPSS": rb"\$FL[23]",
    "Stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
}
# A remark or a code fence may come first, so that it is refused as a line of JSON and not of CSV.
_JSON_LINES = rb'\s*(?:(?:#|//|```).*\s+)?\{\s*["}]'
_OTHER_TEXT = {
    "a web page or XML": rb"(?i)\s*<(?:\?xml|!doctype|html|table)",
    "a JSON document": rb"\s*\[\s*[{\[\]]",
}


def read(
    path: str | Path,
    columns: Sequence[str] = (),
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
) -> Sheet:
    """Read a table from delimited text, a workbook, Parquet, JSON Lines, SPSS or Stata, gzipped or not.

    Args:
        path: The file, or "-" for standard input.
        columns: Names that must be there. They find the header row and the sheet; all columns are kept.
        sheet: A workbook's sheet. By default, the one that has the columns.
        encoding: The encoding of text. By default, the UTF family and cp1252 are told apart.
        sep: The separator of delimited text. By default, a comma, semicolon, tab or pipe is found.
        decimal: "." or ",", for numbers written as text. By default, each column shows its own.
    """
    if decimal not in (None, ".", ","):
        raise CutwiseError(f"--decimal takes '.' or ',', not {decimal!r}.")
    wanted = [columns] if isinstance(columns, str) else list(columns)
    try:
        table = replace(_table(_content(path), wanted, sheet, encoding, sep), decimal=decimal)
        limits.check_columns(len(table.names))
        if decimal and not table.has_text:
            raise CutwiseError("It has no numbers written as text, so --decimal has no effect. Leave it out.")
        if not len(table):
            raise CutwiseError("It has no rows of data. Export the table again.")
    except CutwiseError as error:
        name = "standard input" if str(path) == STANDARD_STREAM else repr(str(path))
        raise CutwiseError(f"Cannot read {name}. {error}") from error.__cause__
    for column in wanted:
        table.find(column)
    return table


def _content(path: str | Path) -> bytes | Path:
    """The file's bytes, unpacked; or the path of a Parquet file, which is read a column at a time."""
    file = Path(path)
    try:
        if str(path) == STANDARD_STREAM:
            if sys.stdin is None or sys.stdin.isatty():
                raise CutwiseError("Nothing is piped in. Pipe a table in, or name a file.")
            return _unpacked(sys.stdin.buffer.read())
        if file.is_dir():
            raise CutwiseError("It is a folder. Name a file in it.")
        if file.is_char_device():
            raise CutwiseError("It is a device. Name a file.")
        if file.is_file():
            with file.open("rb") as stream:
                if re.match(_PARQUET, stream.read(8)):
                    return file.absolute()
            _check_size(file.stat().st_size, limits.TEXT_BYTES)
        return _unpacked(file.read_bytes())
    except FileNotFoundError:
        raise CutwiseError("There is no such file. Check its name and its folder.") from None
    except OSError as error:
        raise CutwiseError(f"{error.strerror}. Check its name, and that you may read it.") from error


def _unpacked(data: bytes) -> bytes:
    most = limits.TEXT_BYTES
    if data.startswith(_GZIP):
        most = limits.unpacked_bytes(len(data), most)
        unpacked = io.BytesIO()
        try:
            with gzip.open(io.BytesIO(data)) as stream:
                while unpacked.tell() <= most and unpacked.write(stream.read(1 << 24)):
                    pass
        except (OSError, EOFError, zlib.error) as error:
            raise CutwiseError(f"It is a damaged gzip file ({error}). Copy or pack it again.") from error
        data = unpacked.getvalue()
    _check_size(len(data), most)
    return data


def _check_size(size: int, most: int) -> None:
    if size > most:
        raise CutwiseError(f"It holds more than its limit of {most:,} bytes. Save it as Parquet.")


def _table(
    content: bytes | Path, wanted: Sequence[str], sheet: str | None, encoding: str | None, sep: str | None
) -> Sheet:
    kind = "Parquet" if isinstance(content, Path) else _matching(_SIGNATURES, content)
    if isinstance(content, Path) or kind == "Parquet":
        _refuse_idle("Parquet", sheet=sheet, encoding=encoding, sep=sep)
        return read_parquet(content)
    if kind == "workbook":
        from cutwise.data.files.workbook import read_workbook

        _refuse_idle("a workbook", encoding=encoding, sep=sep)
        return read_workbook(content, wanted, sheet)
    if kind:
        _refuse_idle(f"{kind} data", sheet=sheet, sep=sep)
        return read_statistical(content, kind, encoding)

    text = decode(content, encoding)
    if not text.utf8 or text.utf8.isspace():
        raise CutwiseError("It is empty. Save or export the table again.")
    if re.match(_JSON_LINES, text.utf8):
        _refuse_idle("JSON Lines", sheet=sheet, sep=sep)
        return read_json_lines(text)
    if other := _matching(_OTHER_TEXT, text.utf8):
        raise CutwiseError(f"It is {other}. Save the table as CSV, xlsx or JSON Lines.")
    _refuse_idle("delimited text", sheet=sheet)
    return read_delimited(text, wanted, sep)


def _matching(starts: dict[str, bytes], data: bytes) -> str | None:
    return next((kind for kind, start in starts.items() if re.match(start, data)), None)


def _refuse_idle(kind: str, **options: str | None) -> None:
    for option, value in options.items():
        if value is not None:
            raise CutwiseError(f"It is {kind}, on which --{option} has no effect. Leave that out.")
