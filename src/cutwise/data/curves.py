"""Curves from whatever holds the labels and scores."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from cutwise.core.arrays import side_by_side
from cutwise.core.columns import Categories, Columns
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.sample import Missing, Roles, Sample, require_both_classes, take_sample
from cutwise.core.segments import segments_of
from cutwise.core.wording.options import option
from cutwise.data.frames import as_columns, named_columns
from cutwise.data.segmenting import FEW_NUMBERS, By, segment_column, segmenting
from cutwise.data.subjects import declines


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
    cluster: Any = None,
    levels: Sequence[str] = (),
) -> Curve:
    """The exact ROC curve of `scores` against `labels`.

    Args:
        labels: The true outcomes, of two classes: a list, array or series, or a column's name in `data`.
        scores: Any real numbers, given in the same way.
        data: A pandas, Polars, Arrow, DuckDB or Spark frame, or a file from `read`. A lazy frame is aggregated
            in its own engine.
        positive: The label to look for. It may be left out for 0/1, +1/-1, true/false, yes/no, Y/N, T/F and
            positive/negative.
        lower_is_positive: Flag scores at or below a cut-off, not at or above it.
        counts: How many rows each row stands for.
        weights: Sampling weights.
        missing: "drop" leaves out rows with a missing value, and counts them.
        cluster: Each row's subject, such as a customer or a patient, where one has several rows.
        levels: For scores that are words, their order from the lowest up. An ordered categorical has its own.

    >>> roc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]).auc
    0.75
    """
    given = {"label": labels, "score": scores, "counts": counts, "weights": weights, "cluster": cluster}
    source, names = _source(data, given)
    return curve_of(
        source, Roles(**names, positive=positive, lower_is_positive=lower_is_positive, missing=missing, levels=levels)
    )


def roc_by(
    labels: Any,
    scores: Any,
    by: Any,
    *,
    data: Any = None,
    positive: Any = None,
    lower_is_positive: bool = False,
    counts: Any = None,
    weights: Any = None,
    missing: Missing = "raise",
    cluster: Any = None,
    levels: Sequence[str] = (),
) -> dict[str, Curve]:
    """A curve for each value of `by`, which is given as the labels are. The other arguments are `roc`'s.

    With `data`, `by` may be a list of columns. A number with many values is banded, at its quartiles or as in
    "age:40:60". A segment may have only one class. Each counts its own rows left out, and one with no other rows has
    no curve.
    """
    if by is None:
        raise CutwiseError(f"Give the segments with {option('by')}, or make a single curve.")
    given = {"label": labels, "score": scores, "counts": counts, "weights": weights, "cluster": cluster}
    source, names = _source(data, given | ({"segment": by} if data is None else {}))
    segments = names.pop("segment", by)
    roles = Roles(**names, positive=positive, lower_is_positive=lower_is_positive, missing=missing, levels=levels)
    return curves_by(source, roles, segments)


def _source(data: Any, given: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The Columns or the lazy frame that holds what was given, and each argument's column in it."""
    if declines(given["cluster"]):
        given = {**given, "cluster": None}
    if is_lazy(data) and all(isinstance(each, str | None) for each in given.values()):
        return data, dict(given)
    return named_columns(data, given)


def is_lazy(data: Any) -> bool:
    """Whether the data is a frame whose rows are in an engine."""
    if data is None or isinstance(data, Columns | Mapping):
        return False
    import narwhals as nw

    try:
        return isinstance(nw.from_native(data, pass_through=True), nw.LazyFrame)
    except nw.exceptions.DuplicateError:
        return False


def names_of(source: Any) -> Sequence[str]:
    """The columns of Columns or of a lazy frame."""
    if isinstance(source, Columns):
        return source.names
    import narwhals as nw

    from cutwise.data.engine.rows import names_in

    return names_in(nw.from_native(source))


def collected(data: Any, names: Iterable[str | None]) -> Columns:
    """A table in memory. Of a lazy frame, only these columns are fetched."""
    if not is_lazy(data):
        return as_columns(data)
    import narwhals as nw

    from cutwise.data.engine.rows import column_in, fetch, stored

    frame = nw.from_native(data)
    wanted = list(dict.fromkeys(column_in(frame, name) for name in names if name))
    found = fetch(frame.select(**{f"column{at}": stored(frame, name) for at, name in enumerate(wanted)}))
    return as_columns(found.rename(dict(zip(found.columns, wanted, strict=True))).to_native())


def curve_of(source: Any, roles: Roles) -> Curve:
    """The curve of Columns or of a lazy frame, which must have both classes."""
    curve = any_curve(source, roles)
    require_both_classes(curve.subject, curve.positives, curve.negatives)
    return curve


def any_curve(source: Any, roles: Roles) -> Curve:
    source = collected(source, roles.columns) if roles.levels else source
    frame = _lazy_rows(source, roles)
    if frame is None:
        return Curve.of(take_sample(source, roles))
    from cutwise.data.engine import engine_curve

    return engine_curve(frame, roles, None if frame is source else source)


def _lazy_rows(source: Any, roles: Roles, *others: str) -> Any:
    """A lazy frame, or the columns of a text file that has too many rows to load; and otherwise None."""
    if not isinstance(source, Columns):
        return source
    numbers = [name for name in (roles.score, roles.counts, roles.weights) if name]
    return None if roles.levels else source.streamed([*filter(None, roles.columns), *others], numbers)


def roles_of(curve: Curve) -> Roles:
    """How to take other rows as a curve's own were."""
    each = curve.subject
    roles = Roles(each.label, each.score, each.classes, each.lower_is_positive, each.counts, each.weights, "drop")
    return replace(roles, cluster=each.cluster, levels=each.levels)


def curve_like(curve: Curve, source: Any) -> Curve:
    """The curve of other rows with the same columns. It may have one class."""
    return any_curve(source, roles_of(curve))


def curves_by(source: Any, roles: Roles, by: By) -> dict[str, Curve]:
    """The curve of each segment of Columns or of a lazy frame."""
    wanted = segmenting(by, names_of(source))
    is_plain = len(wanted) == 1 and not (wanted[0].edges or roles.levels)
    if is_plain and (frame := _lazy_rows(source, roles, wanted[0].column)) is not None:
        from cutwise.data.engine import engine_curves_by

        if not _has_many_numbers(source, wanted[0].column):
            return engine_curves_by(frame, roles, wanted[0].column, None if frame is source else source)
    source = collected(source, [*roles.columns, *(each.column for each in wanted)])
    return dict(split_sample(take_sample(source, roles), *segment_column(source, wanted, roles.label)))


def _has_many_numbers(source: Any, name: str) -> bool:
    from cutwise.data.engine import has_many_numbers

    if not isinstance(source, Columns):
        return has_many_numbers(source, name, FEW_NUMBERS)
    first = source.parts[0]
    return first.numeric_share(name) > 0 and len(first.categories(name).values) > FEW_NUMBERS


def split_sample(sample: Sample, name: str, segments: Categories) -> Iterable[tuple[str, Curve]]:
    """The curve of each segment. `segments` covers the table that the sample was taken from."""
    return side_by_side(
        lambda each: (each[0], Curve.of(each[1])), segments_of(sample, name, segments), len(sample.scores)
    )
