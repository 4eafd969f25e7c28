"""The rows of an even sample of a lazy frame's subjects, which are enough to tell how alike one's rows are."""

from dataclasses import replace
from typing import Any

import narwhals as nw

from cutwise.core.clusters import stride
from cutwise.core.columns import Columns
from cutwise.core.sample import Roles, Sample, Subject
from cutwise.core.sampling import take_sample
from cutwise.data.engine.rows import Lazy, category, column_in, fetch, number
from cutwise.data.frames import gather


def sample_of_subjects(data: Any, roles: Roles, like: Subject, by: str | None = None) -> tuple[Sample, Columns, int]:
    """Every so many subjects' rows, the columns that they came from, and that stride."""
    source: Lazy = nw.from_native(data)
    assert roles.cluster is not None
    parts = {name: category(source, name) for name in (*roles.cluster, roles.label, by) if name}
    parts |= {name: number(source, name) for name in (roles.score, roles.counts, roles.weights) if name}
    frame = source.select(**{f"part{place}": each for place, each in enumerate(parts.values())})
    keys = [f"part{place}" for place in range(len(set(roles.cluster)))]
    subjects = frame.drop_nulls(keys).group_by(keys).agg(rows=nw.len())
    count, rows = fetch(subjects.select(nw.len(), nw.col("rows").sum())).row(0)
    step = stride(int(rows or 0), count)
    if step > 1:
        numbered = subjects.with_row_index("place", order_by=keys)
        frame = frame.join(numbered.filter(nw.col("place") % step == 0), on=keys, how="semi")
    found = zip(parts, fetch(frame).iter_columns(), strict=True)
    columns = gather({column_in(source, name): series.to_native() for name, series in found})
    return take_sample(columns, replace(roles.dropping, positive=like.classes, width=like.width)), columns, step
