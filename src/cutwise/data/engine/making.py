"""From a lazy frame to its curve, or its segments' curves."""

from dataclasses import replace
from typing import Any

from cutwise.core.clusters import Clusters
from cutwise.core.columns import Columns
from cutwise.core.curve import Curve
from cutwise.core.sample import Roles, Sample
from cutwise.core.segments import segments_of
from cutwise.data.engine import spilled
from cutwise.data.engine.curve import binned_curve
from cutwise.data.engine.subjects import sample_of_subjects
from cutwise.data.engine.tallied import Rows, take_rows, take_segments
from cutwise.data.storage import Store


def engine_curve(data: Any, roles: Roles, table: Columns | None = None) -> Curve:
    """The curve of a lazy frame. If it is a `table`'s stream, that gives the notes and the places of faults."""
    curve = _curve(take_rows(data, roles, table), Store(), spilled.RUN_ROWS)
    if roles.cluster is None or not curve.subject.rows:
        return curve
    sample, _, step = sample_of_subjects(data, roles, curve.subject)
    return _clustered(curve, sample, step)


def engine_curves_by(data: Any, roles: Roles, by: str, table: Columns | None = None) -> dict[str, Curve]:
    """The curve of each segment of a lazy frame."""
    segments, store = take_segments(data, roles, by, table), Store()
    curves = {name: _curve(rows, store, spilled.RUN_ROWS // len(segments)) for name, rows in segments.items()}
    if roles.cluster is None or not curves:
        return curves
    sample, columns, step = sample_of_subjects(data, roles, next(iter(curves.values())).subject, by)
    parts = segments_of(sample, by, columns.categories(by))
    return curves | {name: _clustered(curves[name], part, step) for name, part in parts}


def _curve(rows: Rows, store: Store, most_held: int) -> Curve:
    is_local = rows.frame.implementation.is_polars() and rows.subject.rows
    return spilled.local_curve(rows, store, most_held) if is_local else binned_curve(rows)


def _clustered(curve: Curve, sample: Sample, step: int) -> Curve:
    """The curve with the clusters of a sample that has every `step`-th subject."""
    clusters = Clusters.of(sample)
    clusters = clusters and replace(clusters, count=clusters.count * step, share=clusters.share / step)
    notes = tuple(dict.fromkeys([*curve.subject.notes, *sample.subject.notes]))
    return replace(
        curve, subject=replace(curve.subject, cluster=sample.subject.cluster, notes=notes), clusters=clusters
    )
