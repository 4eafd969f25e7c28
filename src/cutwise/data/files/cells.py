"""Cells and columns of any type, as the few types that the rest can use."""

import datetime
import json
from collections.abc import Sequence
from itertools import chain
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from cutwise.core.arrays import Ints

MIXED = pl.Struct({"stored number": pl.Float64, "shown text": pl.String})
"""A column of numbers and text. The numbers stay apart, so that no decimal mark is looked for in them."""

LARGEST_EXACT_INTEGER = 2**53

_FEW_VALUES = 4
_FEW_ROWS = 2_000
_UNIFORM = (str, bool, datetime.date, datetime.datetime, datetime.time, datetime.timedelta)


class Code(float):
    """A workbook's number with the text that it shows, such as 2139 and 02139."""

    text: str


def column_of(values: Sequence[Any]) -> pl.Series:
    """A column from cells that each have a type of their own, as in a workbook or in JSON."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {float}:
        numbers = pl.Series(values, dtype=pl.Float64)
        whole = ((numbers % 1 == 0) & (numbers.abs() < LARGEST_EXACT_INTEGER)).all()
        return numbers.cast(pl.Int64) if whole else numbers
    if kinds == {int} and all(abs(value or 0) < 2**63 for value in values):
        return pl.Series(values, dtype=pl.Int64)
    if len(kinds) == 1 and kinds.issubset(_UNIFORM):
        return pl.Series(values)
    numbers = pl.Series([float(value) if _is_number(value) else None for value in values], dtype=pl.Float64)
    if Code not in kinds and numbers.null_count() == values.count(None):
        return numbers
    return mixed(numbers, pl.Series([None if value is None else shown(value) for value in values]))


def joined(columns: Sequence[pl.Series]) -> pl.Series:
    """Columns from `column_of` end to end, in the type that it would give them all."""
    kinds = {column.dtype for column in columns if column.null_count() < len(column)} or {pl.Float64()}
    if len(kinds) == 1:
        kind = kinds.pop()
        return pl.concat(each if each.dtype == kind else pl.Series(dtype=kind).clear(len(each)) for each in columns)
    values = chain.from_iterable(column.to_list() for column in columns)
    return column_of([_unmixed(*each.values()) if isinstance(each, dict) else each for each in values])


def _unmixed(number: float | None, text: str | None) -> float | str | None:
    return text if number is None else number


def mixed(numbers: pl.Series, text: pl.Series) -> pl.Series:
    """A column of the type MIXED."""
    return pl.DataFrame(dict(zip(MIXED.to_schema(), (numbers, text), strict=True))).to_struct().cast(MIXED)


def text_of(column: pl.Series) -> pl.Series:
    """A mixed column as its text, and any other as it is."""
    return column.struct[1] if column.dtype == MIXED else column


def encoded_series(column: pl.Series) -> tuple[list[Any], Ints]:
    """The distinct values, and each row's index among them."""
    if len(column) <= _FEW_ROWS:  # Each call of Polars costs more than this loop.
        index: dict[Any, int] = {}
        found = [index.setdefault(value, len(index)) for value in column.to_list()]
        return list(index), np.array(found, np.int32)
    if isinstance(column.dtype, pl.Categorical):
        stored, codes = encoded_series(column.to_physical())
        return [None if each is None else column.dtype.categories[each] for each in stored], codes
    first = column.head(_FEW_ROWS).unique(maintain_order=True)
    if len(first) <= _FEW_VALUES:  # Labels: a comparison for each is several times quicker than hashing.
        matches = [column.eq_missing(first[at : at + 1]) for at in range(len(first))]
        if sum(match.sum() for match in matches) == len(column):
            codes = np.zeros(len(column), np.int8)
            for code, match in enumerate(matches[1:], 1):
                codes += match.to_numpy() * np.int8(code)
            return first.to_list(), codes
    if column.dtype == pl.String:
        kind = pl.Categorical(pl.Categories.random())
        coded = column.cast(kind)  # Its categories last only as long as it does.
        words = kind.categories.to_series().to_list()
        return [*words, *[None] * coded.has_nulls()], coded.to_physical().fill_null(len(words)).to_numpy().view(
            np.int32
        )
    distinct = column.unique(maintain_order=True)
    indices = pl.int_range(len(distinct), dtype=pl.Int32, eager=True)
    return distinct.to_list(), column.replace_strict(distinct, indices).to_numpy()


def printable_column(column: pl.Series) -> pl.Series:
    """The column in a type that Polars can turn into text."""
    column = text_of(column)
    if isinstance(column.dtype, pl.BaseExtension):
        column = column.ext.storage()
    kind = column.dtype
    if kind.is_nested() or kind in (pl.Duration, pl.Binary):
        return pl.Series([None if value is None else shown(value) for value in column.to_list()], dtype=pl.String)
    if isinstance(kind, pl.Datetime) and kind.time_zone and not _is_named_zone(kind.time_zone):
        return column.to_physical().cast(pl.Datetime(kind.time_unit, "UTC"))
    return column


def shown(value: Any) -> str:
    """One value as text: lists and records as JSON, and bytes that are no text in hexadecimal."""
    if isinstance(value, Code):
        return value.text
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=shown)
    if isinstance(value, bytes):
        text = value.decode(errors="surrogateescape")
        return text if text.isprintable() else value.hex()
    return "" if value is None else str(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, float) or (type(value) is int and abs(value) <= LARGEST_EXACT_INTEGER)


def _is_named_zone(zone: str) -> bool:
    try:
        ZoneInfo(zone)
    except (KeyError, ValueError):
        return False
    return True
