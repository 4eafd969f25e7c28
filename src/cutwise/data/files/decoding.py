"""Bytes into text, by one call of chardet."""

import codecs
import io
import re
from dataclasses import dataclass
from itertools import islice

from cutwise.core.errors import CutwiseError
from cutwise.core.wording.note import Note
from cutwise.core.wording.options import option
from cutwise.core.wording.reading import encoding_guessed

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_CODE_PAGES = ("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "gb18030", "cp932", "cp949")
"""Arabic and Big5 are left out, since Western files were taken for them."""
_SAMPLE = 16_000
_LINES = 2_000
_PLAIN_WORDS = 10
_ACCENTED = re.compile(rb"[A-Za-z\x80-\xff][\x80-\xff]|[\x80-\xff][A-Za-z]")
_BOM = codecs.BOM_UTF8


@dataclass(frozen=True, repr=False)
class Text:
    """A file's text as UTF-8, with what it takes to write it as it was."""

    utf8: bytes
    encoding: str = "utf-8"
    has_bom: bool = False
    notes: tuple[Note, ...] = ()

    def line_at(self, offset: int) -> int:
        """The number of the line that has this byte."""
        return 1 + _line_breaks(self.utf8[:offset])


def _line_breaks(utf8: bytes) -> int:
    return utf8.count(b"\n") + (len(re.findall(rb"\r(?!\r?\n)", utf8)) if b"\r" in utf8 else 0)


def decode(data: bytes, encoding: str | None) -> Text:
    """The text of a file, in the encoding given or else the likeliest."""
    is_ascii = data.isascii()
    notes: tuple[Note, ...] = ()
    if not encoding:
        encoding = _detected(data[:_SAMPLE] if is_ascii else data)
        notes = (encoding_guessed(encoding),) if encoding in _CODE_PAGES else ()
    try:
        codec = _exact_codec(encoding, data)
        utf8 = data if is_ascii and codec == "utf-8" else data.decode(codec).encode()
    except LookupError:
        raise CutwiseError(
            f"There is no text encoding {encoding!r}. Give {option('encoding')} one such as utf-8, utf-16 or cp1252."
        ) from None
    except UnicodeError as error:
        before = data[: getattr(error, "start", 0)].decode(codec, "ignore").encode(errors="ignore")
        raise CutwiseError(
            f"Its line {1 + _line_breaks(before)} is not {encoding} text. "
            f"Name the right one with {option('encoding')}, or save the file as UTF-8."
        ) from None
    return Text(utf8.removeprefix(_BOM), codec, utf8.startswith(_BOM), notes)


def _words(data: bytes) -> bytes:
    """The distinct words that tell code pages apart. chardet expects prose: repeats and signs such as £ mislead it."""
    if b"\0" in data[:_SAMPLE]:  # UTF-16 and UTF-32 cannot be cut up bytewise.
        return b""
    lines = islice((line for line in io.BytesIO(data) if not line.isascii()), _LINES)
    cells = dict.fromkeys(re.split(rb"[,;\t\r\n]", b"".join([data[:_SAMPLE].rpartition(b"\n")[0], b"\n", *lines])))
    if not any(map(_ACCENTED.search, cells)):
        return b""
    plain = [cell for cell in cells if cell.strip(b'" ').isalpha()]
    return b" ".join([cell for cell in cells if not cell.isascii()] + plain[:_PLAIN_WORDS])


def _detected(data: bytes) -> str:
    import chardet

    words = _words(data)
    found = chardet.detect(
        words or data,
        max_bytes=len(data) + 1,
        include_encodings=(*_UNICODE, *_CODE_PAGES) if words else (*_UNICODE, "cp1252"),
        prefer_superset=False,
        compat_names=False,
    )
    if found["encoding"] is None:
        raise CutwiseError(
            f"It is not text or a known kind of table, but {found['mime_type']}. "
            f"Save it as CSV, xlsx or Parquet or, if it is text, give {option('encoding')}."
        )
    return found["encoding"]


def _exact_codec(encoding: str, data: bytes) -> str:
    """The codec that leaves a byte order mark in the text, and so can write it back."""
    name = codecs.lookup(encoding).name
    if name in ("utf-16", "utf-32"):
        return f"{name}-be" if data.startswith("\ufeff".encode(f"{name}-be")) else f"{name}-le"
    return "utf-8" if name in ("ascii", "utf-8-sig") else name
