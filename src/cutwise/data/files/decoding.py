"""Bytes into text, by one call of chardet."""

import codecs
import re
from dataclasses import dataclass

from cutwise.core.errors import CutwiseError

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_ASCII_SAMPLE = 16_000
_BOM = codecs.BOM_UTF8


@dataclass(frozen=True, repr=False)
class Text:
    """A file's text as UTF-8, with what it takes to write it as it was."""

    utf8: bytes
    encoding: str = "utf-8"
    has_bom: bool = False

    def line_at(self, offset: int) -> int:
        return 1 + line_breaks(self.utf8[:offset])


def line_breaks(utf8: bytes) -> int:
    return utf8.count(b"\n") + (len(re.findall(rb"\r(?!\r?\n)", utf8)) if b"\r" in utf8 else 0)


def decode(data: bytes, encoding: str | None) -> Text:
    is_ascii = data.isascii()
    encoding = encoding or _detected(data, _ASCII_SAMPLE if is_ascii else len(data))
    try:
        codec = _exact_codec(encoding, data)
        utf8 = data if is_ascii and codec == "utf-8" else data.decode(codec).encode()
    except LookupError:
        raise CutwiseError(
            f"There is no text encoding {encoding!r}. Give --encoding one such as utf-8, utf-16 or cp1252."
        ) from None
    except UnicodeError as error:
        before = data[: getattr(error, "start", 0)].decode(codec, "ignore").encode(errors="ignore")
        raise CutwiseError(
            f"Its line {1 + line_breaks(before)} is not {encoding} text. "
            "Name the right one with --encoding, or save the file as UTF-8."
        ) from None
    return Text(utf8.removeprefix(_BOM), codec, utf8.startswith(_BOM))


def _detected(data: bytes, window: int) -> str:
    import chardet

    found = chardet.detect(
        data, max_bytes=window, include_encodings=_ENCODINGS, prefer_superset=False, compat_names=False
    )
    if found["encoding"] is None:
        raise CutwiseError(
            f"It is not text or a known kind of table, but {found['mime_type']}. "
            "Save it as CSV, xlsx or Parquet or, if it is text, give --encoding."
        )
    return found["encoding"]


def _exact_codec(encoding: str, data: bytes) -> str:
    """The codec that leaves a byte order mark in the text, and so can write it back."""
    name = codecs.lookup(encoding).name
    if name in ("utf-16", "utf-32"):
        return f"{name}-be" if data.startswith("\ufeff".encode(f"{name}-be")) else f"{name}-le"
    return "utf-8" if name in ("ascii", "utf-8-sig") else name
