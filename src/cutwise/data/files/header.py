"""Which of a table's first rows holds the column names."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from statistics import median_high

from cutwise.core.columns import MISSING_SPELLINGS
from cutwise.core.errors import CutwiseError
from cutwise.data.files import limits

Row = Sequence[str]

_FEWEST_ROWS = 10
_NUMBER = re.compile(r"[-+\u2212$€£]*[.,]?\d[\d.,\s]*(e[-+]?\d+)?\s*[%€]?")
_PADDING = re.compile(r"\A[\s\0\ufeff\u200b]+|(?<![\s\0\ufeff\u200b])[\s\0\ufeff\u200b]+\Z")


def tidy(text: str) -> str:
    """Text without its padding, and with each accent in the form that a keyboard types."""
    if text.isascii() and text.isprintable():
        return text.strip()
    return unicodedata.normalize("NFC", _PADDING.sub("", text))


def names_in(row: Row, wanted: Sequence[str]) -> int:
    """How many of the wanted names the row has, in any letter case."""
    cells = {tidy(cell).casefold() for cell in row}
    return sum(tidy(name).casefold() in cells for name in wanted)


def has_value(row: Row) -> bool:
    """Whether a cell is a number or stands for a missing one, as in a row of data."""
    cells = (cell.strip().casefold() for cell in row)
    return any(cell in MISSING_SPELLINGS or _NUMBER.fullmatch(cell) for cell in cells if cell)


def first_rows(rows: Iterable[list[str]]) -> list[list[str]]:
    """The rows among which the header is looked for. Of a wide table, a few are enough."""
    head, cells = [], 0
    for row in rows:
        head.append(row)
        cells += len(row) - row.count("")
        if len(head) == limits.HEADER_ROWS or (cells > limits.HEADER_CELLS and len(head) >= _FEWEST_ROWS):
            break
    return head


def find_header(rows: Sequence[Row], wanted: Sequence[str]) -> int:
    """The row with most of the wanted names. Where that leaves a choice, the rows' shapes decide."""
    counts = (sum(bool(cell.strip()) for cell in row) for row in rows)
    filled = {at: count for at, count in enumerate(counts) if count}
    if not filled:
        raise CutwiseError("It is empty. Save or export the table again.")
    usual = median_high(filled.values())
    wide = [at for at in filled if 2 * filled[at] > usual and not _is_remark(rows[at])]
    data_start = next((at for at in wide if has_value(rows[at])), 0)

    found = {at: names_in(rows[at], wanted) if wanted else 0 for at in filled}
    most = max(found.values())
    is_preamble = all(filled[at] == 1 and not has_value(rows[at]) for at in wide)
    if len(rows) == limits.HEADER_ROWS and is_preamble and not most:
        raise CutwiseError(f"Its first {len(rows):,} rows have no column names. Remove the rows above the table.")
    candidates = [at for at in filled if found[at] == most]
    likely = [at for at in wide if found[at] == most] or candidates
    above_data = [at for at in likely if at < data_start]
    return max(above_data, key=lambda at: (filled[at], at > 0 and at - 1 not in filled), default=likely[0])


def _is_remark(row: Row) -> bool:
    """Whether the row reads like "# exported today" or "Author:, Kim"."""
    first = row[0].strip()
    return first.startswith("# ") or first.endswith(":")
