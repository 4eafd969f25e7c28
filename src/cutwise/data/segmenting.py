"""Segments from one column or several, with numbers in bands."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from cutwise.core.arrays import Floats, Ints
from cutwise.core.columns import Categories, Columns, find_column, has_column
from cutwise.core.decimals import round_step
from cutwise.core.errors import CutwiseError
from cutwise.core.segments import BLANK, MOST_SEGMENTS, group_values, refuse_label_as_segments
from cutwise.core.text import exactly
from cutwise.data import signs

By: TypeAlias = str | Sequence[str]

FEW_NUMBERS = 20
"""A column with more distinct numbers than this is banded, unless they stand for groups."""
_GROUP = re.compile(
    r"(?i:(?:^|[^a-z])(?:agent|branch|by|category|centre|center|city|cluster|cohort|country|dept|district|g|group|"
    r"hospital|id|no|nr|plan|product|region|seg|segment|shop|site|state|store|vendor|zip|zone)s?|code)$|[a-z]I[Dd]$"
)
"""The names of numbered groups. The name decides only how a table is laid out, and never a figure or a rule."""


@dataclass(frozen=True)
class Segmenting:
    """A column, with any `edges` of bands that the user gave, or the wish that it `keeps_each` number apart."""

    column: str
    edges: tuple[float, ...] = ()
    keeps_each: bool = False


def segmenting(by: By, names: Sequence[str]) -> list[Segmenting]:
    def one(text: str) -> Segmenting:
        column, *edges = [text] if has_column(names, text) else text.split(":")
        if edges == ["each"]:
            return Segmenting(find_column(names, column), keeps_each=True)
        try:
            return Segmenting(find_column(names, column), tuple(sorted(set(map(float, edges)))))
        except ValueError:
            return Segmenting(find_column(names, text))

    if not isinstance(by, str | int | list | tuple):
        raise CutwiseError(f"With data=, the segment must be a column's name, not {type(by).__name__}.")
    return [one(str(each)) for each in ([by] if isinstance(by, str | int) else by)]


def groupings(by: By, names: Sequence[str]) -> list[list[str]]:
    """The columns of each table of segments. Each item of `by` gets its own table, and "a+b" crosses two columns."""
    if not isinstance(by, str | list | tuple):
        raise CutwiseError("by takes the names of columns, or the segments' curves from roc_by(labels, scores, by).")
    items = [by] if isinstance(by, str) else map(str, by)
    return [
        [each] if has_column(names, each) or has_column(names, each.rpartition(":")[0]) else each.split("+")
        for each in items
    ]


def segment_column(columns: Columns, wanted: Sequence[Segmenting], label: str | None) -> tuple[str, Categories]:
    """The segments' joint name, and each row's segment. They are `in_order`."""
    titles = [""]
    codes: Ints = np.zeros(len(columns), np.uint8)
    for each in wanted:
        if label is not None:
            refuse_label_as_segments(each.column, columns.find(label))
        own_titles, own = _segments(columns, each)
        if titles == [""]:
            titles, codes = own_titles, own
            continue
        pairs, codes = np.unique(codes.astype(np.int64) * len(own_titles) + own, return_inverse=True)
        titles = [f"{titles[pair // len(own_titles)]}, {own_titles[pair % len(own_titles)]}" for pair in pairs]
        if len(titles) > MOST_SEGMENTS:
            raise CutwiseError(f"These columns make over {MOST_SEGMENTS} segments. Name fewer.")
    return ", ".join(each.column for each in wanted), Categories(titles, codes, in_order=True)


def _segments(columns: Columns, wanted: Segmenting) -> tuple[list[str], Ints]:
    name = wanted.column
    if wanted.edges:
        return _bands(name, columns.numbers(name), wanted.edges)
    column = columns.categories(name)
    is_group = len(column.values) <= MOST_SEGMENTS and (_GROUP.search(name) or signs.have_leading_zeros(column))
    has_many_numbers = len(column.values) > FEW_NUMBERS and columns.numeric_share(name) == 1
    if has_many_numbers and not (wanted.keeps_each or is_group):
        numbers = columns.numbers(name)
        return _bands(name, numbers, _quartiles(numbers))
    groups = group_values(name, column.values)
    segment_of_value = np.empty(len(column.values), np.uint8)
    for segment, members in enumerate(groups.values()):
        segment_of_value[members] = segment
    return list(groups), segment_of_value.take(column.codes)


def _quartiles(numbers: Floats) -> tuple[float, ...]:
    """Rounded to about a tenth of their distances."""
    finite = numbers[np.isfinite(numbers)]
    low, *quartiles, high = np.quantile(finite, [0.05, 0.25, 0.5, 0.75, 0.95], method="higher").tolist()
    step = round_step(0, min((each for each in np.diff([low, *quartiles, high]).tolist() if each), default=1))
    edges = {float(f"{round(each / step) * step:.12g}") for each in quartiles}
    above_least = sorted(each for each in edges if each > finite.min())
    return tuple(above_least or [float(finite[finite > finite.min()].min())])


def _bands(name: str, numbers: Floats, edges: Sequence[float]) -> tuple[list[str], Ints]:
    if len(edges) >= MOST_SEGMENTS or not np.isfinite(edges).all():
        raise CutwiseError(f"The bands of {name!r} need finite edges, and under {MOST_SEGMENTS} of them.")
    inner = [f"{exactly(low)} to under {exactly(high)}" for low, high in pairwise(edges)]
    titles = [f"under {exactly(edges[0])}", *inner, f"{exactly(edges[-1])} or more", BLANK]
    bands = np.searchsorted(np.array(edges, numbers.dtype), numbers, "right")
    return titles, np.where(np.isnan(numbers), len(titles) - 1, bands).astype(np.uint8)
