"""What calamine does not tell of a zipped workbook: its unpacked size, and formulas that have no result."""

import html
import io
import re
import zipfile
from dataclasses import dataclass, field
from xml.etree import ElementTree

from cutwise.core.errors import CutwiseError
from cutwise.core.text import listed
from cutwise.data.files import limits

_BOOK, _LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
_FORMULA = re.compile(
    rb'<c r="([A-Z]{1,3})([1-9]\d{0,6})"([^<>]*)>\s*<f\b[^<>]*?(?:/>|>([^<]*)</f>)\s*(?:<v>([^<]*)</v>)?'
)


@dataclass(frozen=True)
class Package:
    """The parts of an xlsx file. Other workbooks have none."""

    archive: zipfile.ZipFile | None = None
    sheet_parts: dict[str, str] = field(default_factory=dict)
    awaits_calculation: bool = False

    @classmethod
    def opened(cls, data: bytes) -> "Package":
        if not data.startswith(b"PK"):
            return cls()
        archive = zipfile.ZipFile(io.BytesIO(data))
        parts = set(archive.namelist())
        if not any(part == "content.xml" or part.startswith("xl/") for part in parts):
            raise CutwiseError(f"It is a zip archive of {listed(sorted(parts), 3)}, not a table. Unpack it first.")
        most = limits.unpacked_bytes(len(data), limits.WORKBOOK_BYTES)
        if (size := sum(part.file_size for part in archive.infolist())) > most:
            raise CutwiseError(f"It unpacks to {size:,} bytes, over its limit of {most:,}. Save it as CSV.")
        if not {_BOOK, _LINKS} <= parts:
            return cls()
        book, links = (ElementTree.fromstring(archive.read(part)) for part in (_BOOK, _LINKS))
        targets = {link.get("Id"): link.get("Target", "").removeprefix("/xl/") for link in links}
        sheet_parts = {
            sheet.get("name", ""): part
            for sheet in book.iterfind(".//{*}sheet")
            for key, link in sheet.items()
            if key.endswith("}id") and (part := f"xl/{targets.get(link)}") in parts
        }
        return cls(archive, sheet_parts, book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None)

    def unworked_formulas(self, sheet: str) -> dict[tuple[int, int], str]:
        """By row and column. Programs that write them leave the result out, or put 0 all down a column."""
        if self.archive is None or sheet not in self.sheet_parts:
            return {}
        xml = self.archive.read(self.sheet_parts[sheet])
        formulas = _FORMULA.findall(xml) if b"</f>" in xml else []
        worked = {letters for letters, *_, result in formulas if result not in (b"", b"0")}

        def is_unworked(letters: bytes, attributes: bytes, result: bytes) -> bool:
            if self.awaits_calculation and letters not in worked:
                return True
            return not result and b't="str"' not in attributes

        return {
            (int(row) - 1, _column_index(letters)): "=" + html.unescape(formula.decode(errors="replace"))
            for letters, row, attributes, formula, result in formulas
            if is_unworked(letters, attributes, result)
        }


def cell_name(row: int, column: int) -> str:
    letters, rest = "", column + 1
    while rest:
        rest, letter = divmod(rest - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{row + 1}"


def _column_index(letters: bytes) -> int:
    index = 0
    for letter in letters:
        index = 26 * index + letter - ord("A") + 1
    return index - 1
