"""The columns that `apply` adds to a table."""

from collections.abc import Sequence

HELD_OUT = "held_out"
ACT = "act"
RANK = "rank"
POINTS = "points"
YES_OR_NO = ("flagged", HELD_OUT, ACT)
"""How the names of the columns of 0 and 1 begin."""


def is_whole(name: str) -> bool:
    """Whether one of the added columns holds whole numbers."""
    return name.startswith(YES_OR_NO) or name.replace("model_", "") in (RANK, POINTS)


def _is_added(name: str) -> bool:
    """Whether `apply` may have added a column of this name."""
    return name in ("probability", "effect", "expected_gain", RANK, POINTS, *YES_OR_NO) or name.startswith("reason_")


def added_among(names: Sequence[str]) -> set[str]:
    """The columns that `apply` added, if the table is plainly a list that it wrote."""
    is_a_list = {"flagged", ACT} & {*names} and {HELD_OUT, "reason_1"} & {*names}
    return set(filter(_is_added, names)) if is_a_list else set()
