"""Curves from whatever holds the labels and scores."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from cutwise.core.arrays import side_by_side
from cutwise.core.columns import Columns
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.sample import Missing, Roles, Sample, require_both_classes
from cutwise.core.sampling import take_sample
from cutwise.core.segments import segments_of
from cutwise.core.treatment import has_a_control_group
from cutwise.core.widths import rounded_to
from cutwise.core.wording.options import option
from cutwise.data.experiment import ExperimentCurve
from cutwise.data.frames import as_columns, is_lazy, named_columns, names_of
from cutwise.data.guessing import refuse_confidences, with_subjects
from cutwise.data.segmenting import FEW_NUMBERS, By, segment_column, segmenting
from cutwise.data.subjects import declines, present_subjects
from cutwise.data.timing import timing_of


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
    time: Any = None,
    horizon: float | None = None,
    treated: Any = None,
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
        missing: "drop" leaves out rows with a missing value, and counts them. So does a list of the numbers that
            stand for a missing score, such as [-999].
        cluster: Each row's subject, such as a customer or a patient, where one has several rows. With `data`, one
            or more columns' names. By default such columns are found from their values, and "none" declines that.
        levels: For scores that are words, their order from the lowest up. An ordered categorical has its own.
        time: How long each row was followed, until its event or until it was last seen. The label then says whether
            the event happened. With `data`, one column's name, or those of a start and an end date, as in
            ["joined", "left"]. A third item, such as "2025-06-30", is the end of the rows whose end is blank.
        horizon: With `time`, ask about the event by this time. For dates it is in days.
        treated: For an experiment, whether each row got the action. With `data`, a column such as "called", or its
            values, as in "group=mail" or "group=mail vs none". `choose` then finds whom the action is worth taking for.

    >>> roc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]).auc
    0.75
    """
    given = {"label": labels, "score": scores, "counts": counts, "weights": weights}
    options = {"positive": positive, "lower_is_positive": lower_is_positive, "missing": missing, "levels": levels}
    options |= {"time": time, "horizon": horizon}
    if isinstance(treated, str) and data is not None:
        data, options["treated"] = collected(data, names_of(data)), treated
    elif treated is not None:
        given["treated"] = treated
    source, roles, _ = table_and_roles(data, given, cluster, options)
    return curve_of(source, roles)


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
    time: Any = None,
    horizon: float | None = None,
) -> dict[str, Curve]:
    """A curve for each value of `by`, which is given as the labels are. The other arguments are `roc`'s.

    With `data`, `by` may be a list of columns. A number with many values is banded, at its quartiles or as in
    "age:40:60"; "store:each" keeps every number apart. A segment may have only one class.
    Each counts its own rows left out, and one with no other rows has
    no curve.
    """
    if by is None:
        raise CutwiseError(f"Give the segments with {option('by')}, or make a single curve.")
    given = {"label": labels, "score": scores, "counts": counts, "weights": weights}
    options = {"positive": positive, "lower_is_positive": lower_is_positive, "missing": missing, "levels": levels}
    options |= {"time": time, "horizon": horizon}
    return curves_by(*table_and_roles(data, given, cluster, options, by))


def table_and_roles(
    data: Any, given: Mapping[str, Any], cluster: Any, options: Mapping[str, Any], by: Any = None
) -> tuple[Any, Roles, By]:
    """The Columns or the lazy frame that holds what was `given`, the roles of its columns, and those of segments."""
    options = dict(options)
    time, horizon = options.pop("time", None), options.pop("horizon", None)
    if data is None:
        others = {"cluster": None if declines(cluster) else cluster, "segment": by, "time": time}
        source, names = named_columns(None, {**given, **others})
        options["timing"] = timing_of(names.pop("time", None), horizon)
        subjects, segments = names.pop("cluster", None), names.pop("segment", "")
        return source, Roles(**names, **options, cluster=(subjects,) if subjects else None), segments
    options["timing"] = timing_of(time, horizon)
    if is_lazy(data) and all(isinstance(each, str | None) for each in given.values()):
        source, names = data, dict(given)
    else:
        source, names = named_columns(data, given)
    segmented = [] if by is None else [each.column for each in segmenting(by, names_of(source))]
    return source, with_subjects(source, Roles(**names, **options), cluster, segmented), by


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
    if roles.treated is not None:
        return ExperimentCurve.of_experiment(take_sample(source, roles), source)
    curve = any_curve(source, roles)
    require_both_classes(curve.subject, curve.positives, curve.negatives)
    refuse_confidences(source, curve)
    return curve


def any_curve(source: Any, roles: Roles) -> Curve:
    source = collected(source, roles.columns_among(names_of(source))) if _needs_rows(source, roles) else source
    frame = _lazy_rows(source, roles)
    if frame is None:
        return Curve.of(take_sample(source, roles))
    from cutwise.data.engine import engine_curve

    return engine_curve(_without_codes(frame, roles), roles, None if frame is source else source)


def _needs_rows(source: Any, roles: Roles) -> bool:
    """Whether the curve takes more than an engine's sums of the columns as they stand."""
    return bool(roles.levels or roles.timing or (roles.untouched_only and has_a_control_group(names_of(source))))


def _lazy_rows(source: Any, roles: Roles, *others: str) -> Any:
    """A lazy frame, or the columns of a text file that has too many rows to load; and otherwise None."""
    if not isinstance(source, Columns):
        return source
    numbers = [name for name in (roles.score, roles.counts, roles.weights) if name]
    return None if _needs_rows(source, roles) else source.streamed([*filter(None, roles.columns), *others], numbers)


def _without_codes(data: Any, roles: Roles) -> Any:
    """A lazy frame in which the score is null where it has a code for a missing value."""
    if not roles.codes:
        return data
    import narwhals as nw

    from cutwise.data.engine.rows import column_in, number, stored, width_in

    frame = nw.from_native(data)
    is_code = number(frame, roles.score).is_in(rounded_to(width_in(frame, roles.score), roles.codes).tolist())
    scores = nw.when(~is_code).then(stored(frame, roles.score))
    return frame.with_columns(**{column_in(frame, roles.score): scores}).to_native()


def roles_of(curve: Curve) -> Roles:
    """How to take other rows as a curve's own were."""
    each = curve.subject
    roles = Roles(each.label, each.score, each.classes, each.lower_is_positive, each.counts, each.weights, each.codes)
    return replace(roles, cluster=each.cluster, levels=each.levels, treated=each.treated, timing=each.timing)


def curve_like(curve: Curve, source: Any) -> Curve:
    """The curve of other rows with the same columns, though they may lack the subjects'. It may have one class."""
    roles = roles_of(curve)
    return any_curve(source, with_subjects(source, roles, present_subjects(roles.cluster, names_of(source)) or False))


def curves_by(source: Any, roles: Roles, by: By) -> dict[str, Curve]:
    """The curve of each segment of Columns or of a lazy frame."""
    wanted = segmenting(by, names_of(source))
    is_plain = len(wanted) == 1 and not (wanted[0].edges or _needs_rows(source, roles))
    if is_plain and (frame := _lazy_rows(source, roles, wanted[0].column)) is not None:
        from cutwise.data.engine import engine_curves_by

        if wanted[0].keeps_each or not _has_many_numbers(source, wanted[0].column):
            return engine_curves_by(
                _without_codes(frame, roles), roles, wanted[0].column, None if frame is source else source
            )
    return curves_of(list(samples_by(source, roles, by)))


def samples_by(source: Any, roles: Roles, by: By) -> Iterable[tuple[str, Sample]]:
    """The rows of each segment, in memory."""
    wanted = segmenting(by, names_of(source))
    source = collected(source, [*roles.columns_among(names_of(source)), *(each.column for each in wanted)])
    return segments_of(take_sample(source, roles), *segment_column(source, wanted, roles.label))


def _has_many_numbers(source: Any, name: str) -> bool:
    from cutwise.data.engine import has_many_numbers

    if not isinstance(source, Columns):
        return has_many_numbers(source, name, FEW_NUMBERS)
    first = source.parts[0]
    return first.numeric_share(name) > 0 and len(first.categories(name).values) > FEW_NUMBERS


def curves_of(samples: Sequence[tuple[str, Sample]]) -> dict[str, Curve]:
    """The curve of each of some named samples."""
    rows = sum(len(sample.scores) for _, sample in samples)
    return dict(side_by_side(lambda each: (each[0], Curve.of(each[1])), samples, rows))
