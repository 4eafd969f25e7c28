"""Bytes into text, by one call of chardet."""

import codecs
import io
import re
from dataclasses import dataclass
from itertools import chain

from cutwise.core.errors import CutwiseError
from cutwise.core.wording.note import Note
from cutwise.core.wording.options import option
from cutwise.core.wording.reading import encoding_guessed
from cutwise.data.files import limits
from cutwise.data.storage import Store

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_CODE_PAGES = ("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "gb18030", "cp932", "cp949")
"""Arabic and Big5 are left out, since chardet takes Western tables for them."""
_PRIORS = {"cp1250": 0.5}
"""Central European text must fit twice as well as Western text, for the same reason."""
_BARE_RETURN = re.compile(r"\r(?!\r?\n)")
_BOM = codecs.BOM_UTF8


@dataclass(frozen=True, repr=False)
class Text:
    """A file's text as UTF-8, which starts after any byte order mark, with what it takes to write it as it was."""

    utf8: Store
    encoding: str
    start: int
    notes: tuple[Note, ...]

    def line_at(self, offset: int) -> int:
        """The number of the line that has this byte."""
        return _line_at(self.utf8, "utf-8", offset)


def _line_at(data: Store, codec: str, offset: int) -> int:
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(codec)("ignore"), translate=False)
    texts = chain(map(decoder.decode, data.blocks(offset)), (decoder.decode(each, final=True) for each in [b""]))
    return 1 + sum(text.count("\n") + (len(_BARE_RETURN.findall(text)) if "\r" in text else 0) for text in texts)


def decode(data: Store, encoding: str | None) -> Text:
    """The text of a file, in the encoding given or else the likeliest."""
    notes: tuple[Note, ...] = ()
    if not encoding:
        encoding = _detected(data)
        notes = (encoding_guessed(encoding),) if encoding in _CODE_PAGES else ()
    try:
        codec = _exact_codec(encoding, data[: len(codecs.BOM_UTF32)])
        utf8 = _as_utf8(data, codec, encoding)
    except LookupError:
        raise CutwiseError(
            f"There is no text encoding {encoding!r}. Give {option('encoding')} one such as utf-8, utf-16 or cp1252."
        ) from None
    return Text(utf8, codec, len(_BOM) if utf8[: len(_BOM)] == _BOM else 0, notes)


def _as_utf8(data: Store, codec: str, encoding: str) -> Store:
    "".encode(codec)  # This refuses codecs such as base64, which give no text.
    utf8, decoder, done = data if codec == "utf-8" else Store(), codecs.getincrementaldecoder(codec)(), 0
    try:
        for block in data.blocks():
            done += len(block)
            text = decoder.decode(block, final=done == len(data))
            if utf8 is not data:
                utf8.append(text.encode())
    except UnicodeError as error:
        offset = done - len(error.object) + error.start if isinstance(error, UnicodeDecodeError) else 0
        raise CutwiseError(
            f"Its line {_line_at(data, codec, offset)} is not {encoding} text. "
            f"Name the right one with {option('encoding')}, or save the file as UTF-8."
        ) from None
    return utf8


def _detected(data: Store) -> str:
    import chardet

    guesses = chardet.detect_all(
        data[: limits.ENCODING_BYTES + 1],  # The extra byte tells chardet that its last letter may be cut.
        max_bytes=limits.ENCODING_BYTES,
        include_encodings=(*_UNICODE, *_CODE_PAGES),
        prefer_superset=False,
        compat_names=False,
        ignore_threshold=True,
    )
    found = max(guesses, key=lambda guess: guess["confidence"] * _PRIORS.get(guess["encoding"] or "", 1))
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
