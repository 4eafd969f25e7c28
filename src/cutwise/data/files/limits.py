"""How much is read. Each limit is far above real use, and keeps a damaged file from taking the machine."""

from cutwise.core.errors import CutwiseError
from cutwise.data.storage import Store

COLUMNS = 16_384
CELL_BYTES = 1_000_000
ENCODING_BYTES = 16_000_000
HEADER_ROWS = 1_000
HEADER_CELLS = 20_000
HELD_BYTES = 4_000_000_000
WORKBOOK_BYTES = 1_000_000_000
WORKBOOK_CELLS = 50_000_000
ALWAYS_UNPACKED_BYTES = 100_000_000
PACKING_RATIO = 200


def unpacked_bytes(packed: int) -> int:
    """The size to which a compressed file may unpack. Real tables shrink far less than the ratio allows."""
    return max(ALWAYS_UNPACKED_BYTES, PACKING_RATIO * packed)


def check_bytes(size: int, most: float) -> None:
    """Refuse a file that is too large."""
    if size > most:
        raise CutwiseError(f"It holds more than its limit of {most:,} bytes. Save it as Parquet or plain CSV.")


def held(data: Store) -> Store:
    """The bytes of a format that has to be in memory all at once, unless they are too many."""
    check_bytes(len(data), HELD_BYTES)
    return data


def check_columns(count: int) -> None:
    """Refuse a table of too many columns."""
    if count > COLUMNS:
        raise CutwiseError(f"It has {count:,} columns, and the limit is {COLUMNS:,}. Save only those needed.")


def too_many_cells() -> CutwiseError:
    """The error for a sheet that is too large to hold."""
    return CutwiseError(
        f"A sheet spans more than the limit of {WORKBOOK_CELLS:,} cells. "
        "Delete stray cells far from the table, or save it as CSV."
    )
