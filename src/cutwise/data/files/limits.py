"""How much is read. Each limit is far above real use, and keeps a damaged file from taking the machine."""

from cutwise.core.errors import CutwiseError

COLUMNS = 16_384
CELL_BYTES = 1_000_000
HEADER_ROWS = 1_000
HEADER_CELLS = 20_000
TEXT_BYTES = 4_000_000_000
WORKBOOK_BYTES = 1_000_000_000
WORKBOOK_CELLS = 50_000_000
ALWAYS_UNPACKED_BYTES = 100_000_000
PACKING_RATIO = 200


def unpacked_bytes(packed: int, most: int) -> int:
    """The size to which a compressed file may unpack. Real tables shrink far less than the ratio allows."""
    return min(most, max(ALWAYS_UNPACKED_BYTES, PACKING_RATIO * packed))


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
