"""Which values of a column make one segment."""

import re
from collections.abc import Sequence
from typing import Any

from cutwise.core.errors import CutwiseError
from cutwise.core.labels import meaning, plain

MOST_SEGMENTS = 200
BLANK = "(blank)"


def group_values(column: str, values: Sequence[Any]) -> dict[str, list[int]]:
    """Each segment's name, in natural order, with the indexes of the values that it holds."""
    if len(values) > MOST_SEGMENTS:
        raise CutwiseError(
            f"{column!r} has more than {MOST_SEGMENTS} values, too many to be segments. Group them into bands first."
        )
    groups: dict[str, list[int]] = {}
    for index, value in enumerate(values):
        groups.setdefault(str(plain(value)) if meaning(value) else BLANK, []).append(index)

    def natural(name: str) -> tuple[bool, str]:
        return name == BLANK, re.sub(r"(?<![\d.])\d+", lambda digits: digits[0].zfill(20), name.casefold())

    return {name: groups[name] for name in sorted(groups, key=natural)}
