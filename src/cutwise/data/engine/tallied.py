"""A lazy frame's checked rows, reduced to the columns that a tally is made from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import narwhals as nw

from cutwise.core.checks import Part
from cutwise.core.columns import Columns
from cutwise.core.sample import Roles, Subject
from cutwise.core.segments import group_values, refuse_label_as_segments
from cutwise.core.widths import Width
from cutwise.data.engine.changes import Totals
from cutwise.data.engine.rows import Lazy, among, column_in, width_in
from cutwise.data.engine.survey import Survey, is_kept, take_survey


@dataclass(frozen=True)
class Rows:
    """The rows that count: an engine's Sample.

    `frame` has the signed `score`, the `size` that a row stands for, and its part in each of the tally's `sums`.
    `totals` is what the first pass found in them.
    """

    subject: Subject
    frame: Lazy
    sums: tuple[str, ...]
    totals: Totals

    @property
    def is_plain(self) -> bool:
        """Whether each row counts exactly once."""
        return self.subject.counts is None and self.subject.weights is None

    @property
    def sum_type(self) -> type[nw.Int64 | nw.Float64]:
        return nw.Int64 if self.subject.weights is None else nw.Float64


def take_rows(data: Any, roles: Roles, table: Columns | None) -> Rows:
    """The checked rows of a lazy frame, less those that are missing something or weigh nothing."""
    source: Lazy = nw.from_native(data)
    names = roles.names(partial(column_in, source))
    width = width_in(source, names["score"])
    return _rows(take_survey(source, roles, names, None, table), roles, names, width)


def take_segments(data: Any, roles: Roles, by: str, table: Columns | None) -> dict[str, Rows]:
    """The same for each segment that has rows. One pass checks and counts them all."""
    source: Lazy = nw.from_native(data)
    names, by = roles.names(partial(column_in, source)), column_in(source, by)
    refuse_label_as_segments(by, names["label"])
    width = width_in(source, names["score"])
    survey = take_survey(source, roles, names, by, table)
    values = list(dict.fromkeys(survey.segments))
    segments = {}
    for title, members in group_values(by, values).items():
        part = survey.only([values[index] for index in members])
        if part.rows:
            rows = _rows(part, roles, names, width)
            segments[title] = replace(rows, subject=replace(rows.subject, segmented_by=by))
    return segments


def _rows(survey: Survey, roles: Roles, names: Mapping[Part, str], width: Width) -> Rows:
    subject = roles.subject(
        names, survey.classes, width, survey.rows, survey.left_out, survey.table.notes if survey.table else ()
    )
    frame = survey.frame
    if subject.left_out.total or "counts" in names or "weights" in names:
        frame = frame.filter(is_kept(names) & among(nw.col("label"), survey.labels_of(True, False)))
    positive = among(nw.col("label"), survey.labels_of(True)).cast(nw.Int64)
    size = nw.col("counts").cast(nw.Int64) if "counts" in names else nw.lit(1, nw.Int64)
    masses = {"": size}
    if "weights" in names:
        masses = {"": size * nw.col("weights"), "_squares": size * nw.col("weights") * nw.col("weights")}
    sums = {
        name + suffix: kind * mass
        for suffix, mass in masses.items()
        for name, kind in (("positives", positive), ("negatives", 1 - positive))
    }
    frame = frame.select(score=nw.col("score") * subject.sign, size=size, **sums)
    return Rows(subject, frame, tuple(sums), survey.totals(subject.sign))
