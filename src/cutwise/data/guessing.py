"""The label or the score column, where only one can be meant."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from cutwise.core.columns import MISSING_SPELLINGS, Columns, has_column
from cutwise.core.errors import CutwiseError
from cutwise.core.labels import meaning
from cutwise.core.text import listed
from cutwise.core.wording.options import option

UNNAMED = re.compile(r"\(column \d+\)|Unnamed: \d+")
"""What an index that was saved with a dataframe is called."""

_MOST_SPELLINGS = 100
_PREVIEW_ROWS = 100_000


def guess_label(data: Any, positive: str | None, taken: Sequence[str | None]) -> str:
    """The one column with two values, apart from those `taken`. `data` is Columns or a Polars LazyFrame."""
    columns = _preview(data)

    def fits(name: str) -> bool:
        if len(columns.parts) > 1 and len(columns.parts[0].categories(name).values) > _MOST_SPELLINGS:
            return False
        found = set(map(meaning, columns.categories(name).values[:_MOST_SPELLINGS]))
        has_positive = positive is None or meaning(positive) in found
        return has_positive and (len(found - MISSING_SPELLINGS) == 2 or len(found - {""}) == 2)

    return _only(columns, taken, fits, "label", "with two values")


def guess_score(data: Any, taken: Sequence[str | None]) -> str:
    """The one column of numbers, apart from those `taken`. `data` is Columns or a Polars LazyFrame."""
    columns = _preview(data)

    def fits(name: str) -> bool:
        return any(part.numeric_share(name) > 0.5 for part in columns.parts)

    return _only(columns, taken, fits, "score", "of numbers")


def _preview(data: Any) -> Columns:
    if isinstance(data, Columns):
        return data
    from cutwise.data.files.columnar import as_sheet

    return as_sheet(data.head(_PREVIEW_ROWS))


def _only(columns: Columns, taken: Sequence[str | None], fits: Callable[[str], bool], role: str, kind: str) -> str:
    spoken_for = {columns.find(name) for name in taken if name and has_column(columns.names, name)}
    candidates = []
    for name in columns.names:
        with suppress(CutwiseError):  # A column of lists, say, is no candidate and no reason to stop.
            if name not in spoken_for and not UNNAMED.fullmatch(name) and fits(name):
                candidates.append(name)
    if len(candidates) == 1:
        return candidates[0]
    advice = f"Name the {role} with {option(role)}"
    if candidates:
        raise CutwiseError(f"{advice}. The columns {kind} are {listed(candidates, 30)}.")
    raise CutwiseError(f"{advice}: there is no column {kind} in {listed(columns.names, 30)}.")
