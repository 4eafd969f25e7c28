"""The label or the score column, where only one can be meant."""

import re
from collections.abc import Sequence

from cutwise.core.columns import MISSING_SPELLINGS, Columns
from cutwise.core.errors import CutwiseError
from cutwise.core.labels import meaning
from cutwise.core.text import listed

UNNAMED = re.compile(r"\(column \d+\)|Unnamed: \d+")
"""What an index that was saved with a dataframe is called."""


def _others(columns: Columns, taken: Sequence[str | None]) -> list[str]:
    spoken_for = {columns.find(name) for name in taken if name}
    return [name for name in columns.names if name not in spoken_for and not UNNAMED.fullmatch(name)]


def _only(candidates: Sequence[str], option: str, kind: str, columns: Columns) -> str:
    if len(candidates) == 1:
        return candidates[0]
    if candidates:
        raise CutwiseError(f"Name the {option} with --{option}. The columns {kind} are {listed(candidates, 30)}.")
    raise CutwiseError(f"Name the {option} with --{option}: there is no column {kind} in {listed(columns.names, 30)}.")


def guess_label(columns: Columns, positive: str | None, taken: Sequence[str | None]) -> str:
    def fits(name: str) -> bool:
        values = columns.categories(name).values
        found = set(map(meaning, values[:100]))
        has_positive = positive is None or meaning(positive) in found
        return has_positive and (len(found - MISSING_SPELLINGS) == 2 or len(found - {""}) == 2)

    return _only(list(filter(fits, _others(columns, taken))), "label", "with two values", columns)


def guess_score(columns: Columns, taken: Sequence[str | None]) -> str:
    candidates = [name for name in _others(columns, taken) if columns.numeric_share(name) > 0.5]
    return _only(candidates, "score", "of numbers", columns)
