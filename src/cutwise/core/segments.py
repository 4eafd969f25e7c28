"""Segments: which values of a column make one, and the rows of each."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cutwise.core.arrays import Ints
from cutwise.core.columns import Categories
from cutwise.core.errors import CutwiseError
from cutwise.core.labels import meaning, plain
from cutwise.core.sample import LeftOut, Sample

MOST_SEGMENTS = 200
BLANK = "(blank)"


def refuse_label_as_segments(column: str, label: str) -> None:
    """Refuse to split the rows by their own label."""
    if column == label:
        raise CutwiseError(f"{column!r} is the label, so each segment would have one class. Name another column.")


def group_values(column: str, values: Sequence[Any]) -> dict[str, list[int]]:
    """Each segment's name, in natural order, with the indexes of the values that it holds in any letter case."""
    if len(values) > MOST_SEGMENTS:
        raise CutwiseError(
            f"{column!r} has more than {MOST_SEGMENTS} values, too many to be segments. Group them into bands first."
        )
    spellings = [str(plain(value)) if meaning(value) else BLANK for value in values]
    names = {spelling.casefold(): spelling for spelling in sorted(spellings)}
    groups: dict[str, list[int]] = {}
    for index, spelling in enumerate(spellings):
        groups.setdefault(names[spelling.casefold()], []).append(index)

    def natural(name: str) -> tuple[bool, str]:
        return name == BLANK, re.sub(r"(?<![\d.])\d+", lambda digits: digits[0].zfill(20), name.casefold())

    return {name: groups[name] for name in sorted(groups, key=natural)}


def segments_of(sample: Sample, name: str, column: Categories) -> Iterator[tuple[str, Sample]]:
    """Each segment that has rows, with its part of a sample. `column` covers the table that the sample came from."""
    groups = (
        {each: [at] for at, each in enumerate(column.values)} if column.in_order else group_values(name, column.values)
    )
    segment_of_value = np.empty(len(column.values), np.min_scalar_type(MOST_SEGMENTS))
    for segment, members in enumerate(groups.values()):
        segment_of_value[members] = segment
    segments = column.codes if column.in_order else segment_of_value.take(column.codes)
    kept = segments if sample.kept is None else segments[sample.kept]
    dropped = sample.dropped
    for segment, (title, rows) in enumerate(zip(groups, positions_by_segment(kept, len(groups)), strict=True)):
        if len(rows):
            left_out = dropped.left_out(segments[dropped.positions] == segment) if dropped else None
            yield title, segment_of(sample, rows, name, left_out)


def positions_by_segment(segments: Ints, count: int) -> list[Ints]:
    """The positions of each segment's rows."""
    order = np.argsort(segments.astype(np.min_scalar_type(count), copy=False), kind="stable")
    return np.split(order, np.cumsum(np.bincount(segments, minlength=count))[:-1])


def segment_of(sample: Sample, rows: Ints, column: str, left_out: LeftOut | None = None) -> Sample:
    """Some rows of a sample, as a segment of a column."""
    part = sample.where(rows).censored_by(np.zeros(len(rows), np.int64))
    if part.subjects is not None and part.subjects.min() == part.subjects.max():
        part = replace(part, subjects=None)  # The figures are then about that one subject.
    return replace(part, subject=replace(part.subject, left_out=left_out or LeftOut(), segmented_by=column))
