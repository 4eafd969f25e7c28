"""Curves from whatever holds the labels and scores."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from cutwise.core.columns import Columns
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.sample import Missing, Roles, Sample, require_both_classes, take_sample
from cutwise.core.segments import group_values
from cutwise.data.frames import named_columns


def roc(
    labels: Any,
    scores: Any,
    *,
    data: Any = None,
    positive: Any = None,
    lower_is_positive: bool = False,
    counts: Any = None,
    weights: Any = None,
    missing: Missing = "raise",
) -> Curve:
    """The exact ROC curve of `scores` against `labels`.

    Args:
        labels: The true outcomes, of two classes: a list, array or series, or a column's name in `data`.
        scores: Any real numbers, given in the same way.
        data: A pandas, Polars, Arrow, DuckDB or Spark frame, or a file from `read`. A lazy frame is aggregated
            in its own engine.
        positive: The label to look for. It may be left out for 0/1, true/false and yes/no.
        lower_is_positive: Flag scores at or below a cut-off, not at or above it.
        counts: How many rows each row stands for.
        weights: Sampling weights.
        missing: "drop" leaves out rows with a missing value, and counts them.

    >>> roc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]).auc
    0.75
    """
    given = {"label": labels, "score": scores, "counts": counts, "weights": weights}
    options = {"positive": positive, "lower_is_positive": lower_is_positive, "missing": missing}
    return curve_of(*_sources(data, given, options)[:2])


def roc_by(labels: Any, scores: Any, by: Any, *, data: Any = None, **options: Any) -> dict[str, Curve]:
    """A curve for each value of `by`, with `roc`'s options. A segment may have only one class."""
    given = {"label": labels, "score": scores, "segment": by}
    given |= {name: options.pop(name, None) for name in ("counts", "weights")}
    source, roles, names = _sources(data, given, options)
    return curves_by(source, roles, names["segment"])


def _sources(data: Any, given: Mapping[str, Any], options: Mapping[str, Any]) -> tuple[Any, Roles, dict[str, str]]:
    if is_lazy(data) and all(isinstance(each, str | None) for each in given.values()):
        source, names = data, dict(given)
    else:
        source, names = named_columns(data, given)
    roles = Roles(names["label"], names["score"], counts=names.get("counts"), weights=names.get("weights"), **options)
    return source, roles, names


def is_lazy(data: Any) -> bool:
    if data is None or isinstance(data, Columns | Mapping):
        return False
    import narwhals as nw

    try:
        return isinstance(nw.from_native(data, pass_through=True), nw.LazyFrame)
    except nw.exceptions.DuplicateError:
        return False


def curve_of(source: Any, roles: Roles) -> Curve:
    """The curve of Columns or of a lazy frame."""
    if isinstance(source, Columns):
        curve = Curve.of(take_sample(source, roles))
    else:
        from cutwise.data.engine import engine_curve

        curve = engine_curve(source, roles)
    require_both_classes(curve.subject, curve.positives, curve.negatives)
    return curve


def curves_by(source: Any, roles: Roles, by: str) -> dict[str, Curve]:
    if isinstance(source, Columns):
        return dict(split_sample(take_sample(source, roles), source, by))
    from cutwise.data.engine import engine_curves_by

    return engine_curves_by(source, roles, by)


def split_sample(sample: Sample, columns: Columns, by: str) -> Iterable[tuple[str, Curve]]:
    """The curve of each segment of a sample that was taken from `columns`."""
    if columns.find(by) == sample.subject.label:
        raise CutwiseError(f"{by!r} is the label, so each segment would have one class. Name another column.")
    column = columns.categories(by)
    codes = column.codes if sample.kept is None else column.codes[sample.kept]
    sample = replace(sample, subject=replace(sample.subject, segmented_by=columns.find(by)))
    for name, members in group_values(by, column.values).items():
        if (rows := np.isin(codes, members)).any():
            yield name, Curve.of(sample.where(rows))
