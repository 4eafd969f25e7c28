"""Check a lazy frame's labels, scores and weights in one pass, and reduce it to the columns that are counted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import and_
from typing import Any, TypeAlias

import narwhals as nw

from cutwise.core.columns import find_column
from cutwise.core.errors import CutwiseError
from cutwise.core.labels import find_classes
from cutwise.core.sample import NO_ROWS, WHOLE_COUNTS, LeftOut, Roles, Subject
from cutwise.core.text import counted

Lazy: TypeAlias = nw.LazyFrame[Any]

MOST_DISTINCT = 1000
"""More values than this are neither labels nor categories, and are not fetched."""


def fetch(frame: Lazy) -> nw.DataFrame[Any]:
    return frame.collect(engine="streaming") if frame.implementation.is_polars() else frame.collect(backend="pyarrow")


def column_in(frame: Lazy, name: str) -> str:
    name = find_column(frame.collect_schema().names(), name)
    if frame.implementation.is_polars() and (name == "*" or (name.startswith("^") and name.endswith("$"))):
        raise CutwiseError(f"Polars takes the name {name!r} for a pattern. Rename the column.")
    return name


def number(frame: Lazy, name: str) -> nw.Expr:
    """A column as doubles, null where it is NaN."""
    name = column_in(frame, name)
    kind = frame.collect_schema()[name]
    if not (kind.is_numeric() or kind == nw.Boolean):
        raise CutwiseError(f"{name!r} must hold numbers, but its type is {kind}. Cast it in the engine first.")
    return nw.col(name).cast(nw.Float64).fill_nan(None)


def category(frame: Lazy, name: str) -> nw.Expr:
    """A column whose values `among` can pick out."""
    name = column_in(frame, name)
    kind = frame.collect_schema()[name]
    if kind.is_float() or kind.is_decimal():
        return number(frame, name)
    return nw.col(name) if kind.is_integer() or kind == nw.Boolean else nw.col(name).cast(nw.String)


def among(column: nw.Expr, values: Sequence[Any]) -> nw.Expr:
    present = [each for each in values if each is not None]
    found = column.is_in(present).fill_null(False) if present else column.is_null() & ~column.is_null()
    return found | column.is_null() if len(present) < len(values) else found


def distinct(frame: Lazy, column: nw.Expr) -> list[Any]:
    """A column's values, or more than MOST_DISTINCT of them if its first rows already have that many."""
    values = frame.select(value=column)
    for part in (values.head(10 * MOST_DISTINCT), values):
        found = fetch(part.unique().head(MOST_DISTINCT + 1))["value"].to_list()
        if len(found) > MOST_DISTINCT:
            break
    return list(found)


@dataclass(frozen=True)
class Rows:
    """`frame` has the signed `score`, and each row's part in the tally's `sums`; `segment` too if asked for."""

    subject: Subject
    frame: Lazy
    sums: tuple[str, ...]
    is_plain: bool
    """Whether each row counts exactly once."""

    def where(self, condition: nw.Expr) -> "Rows":
        return replace(self, frame=self.frame.filter(condition))


def take_rows(data: Any, roles: Roles, by: str | None = None) -> Rows:
    source: Lazy = nw.from_native(data)
    given = {"score": roles.score, "count": roles.counts, "weight": roles.weights}
    names = {part: column_in(source, name) for part, name in given.items() if name is not None}
    label = column_in(source, roles.label)
    if label == names["score"]:
        raise CutwiseError(f"{label!r} is given as both the label and the score. Name two columns.")
    frame = source.select(
        label=category(source, label),
        **{part: number(source, name) for part, name in names.items()},
        **({"segment": category(source, by)} if by else {}),
    )
    if len(first := fetch(frame.select("label").head(10 * MOST_DISTINCT).unique())) > MOST_DISTINCT:
        find_classes(first["label"].to_list(), roles.positive, rows=lambda: [1] * len(first))

    complete = reduce(and_, (~nw.col(part).is_null() for part in names))
    counts = reduce(and_, (nw.col(part) > 0 for part in names if part != "score"), complete)
    size = nw.col("count").fill_null(1).clip(0, 2**53).cast(nw.Int64) if "count" in names else nw.lit(1, nw.Int64)
    faults = _faults(source, names)
    marks = {f"fault{index}": each.fill_null(False).cast(nw.Int64) for index, each in enumerate(faults.values())}
    marks |= {"size": size, "incomplete": (~complete).cast(nw.Int64) * size}
    marks |= {"kept": counts.fill_null(False).cast(nw.Int64) * size}
    totals = (nw.col(name).sum().cast(nw.Int64) for name in marks)
    survey = fetch(frame.with_columns(**marks).group_by("label").agg(*totals)).to_dict(as_series=False)
    if not (values := survey["label"]):
        raise CutwiseError(NO_ROWS)
    for index, (name, fault, fix) in enumerate(faults):
        if found := sum(survey[f"fault{index}"]):
            raise CutwiseError(f"{name!r} has {counted(found, f'{fault} value')}. {fix}")

    classes = find_classes(values, roles.positive, rows=lambda: survey["size"])

    def total(column: str, kind: bool | None) -> int:
        return sum(each for each, value in zip(survey[column], values, strict=True) if classes.of(value) is kind)

    left_out = LeftOut(total("incomplete", True), total("incomplete", False), total("size", None))
    if left_out.total and roles.missing == "raise":
        raise CutwiseError(f"{counted(left_out.total, 'row')} with a missing value. Fill in, or pass missing='drop'.")
    rows = total("kept", True) + total("kept", False)
    subject = Subject(
        label,
        names["score"],
        classes,
        roles.lower_is_positive,
        rows,
        left_out,
        roles.counts,
        roles.weights,
        segmented_by=by and column_in(source, by),
    )

    if rows < sum(survey["size"]) or len(names) > 1:
        labelled = among(nw.col("label"), [each for each in values if classes.of(each) is not None])
        frame = frame.filter(counts & labelled)
    positive = among(nw.col("label"), [each for each in values if classes.of(each)]).cast(nw.Int64)
    masses = {"": size}
    if "weight" in names:
        masses = {"": size * nw.col("weight"), "_squares": size * nw.col("weight") * nw.col("weight")}
    sums = {
        name + suffix: kind * mass
        for suffix, mass in masses.items()
        for name, kind in (("positives", positive), ("negatives", 1 - positive))
    }
    frame = frame.select(*(["segment"] if by else []), score=nw.col("score") * subject.sign, size=size, **sums)
    return Rows(subject, frame, tuple(sums), is_plain=len(names) == 1)


def _faults(source: Lazy, names: dict[str, str]) -> dict[tuple[str, str, str], nw.Expr]:
    """What is refused: the column, the fault and its fix, and the rows that have it."""
    faults = {}
    for part, name in names.items():
        column = nw.col(part)
        faults[name, "infinite", "Replace them with finite numbers."] = ~column.is_finite() & ~column.is_null()
        if source.collect_schema()[name].is_integer():
            faults[name, "huge", "Integers of 2**53 or more would merge as floats."] = column.abs() >= 2.0**53
        if part != "score":
            faults[name, "negative", "Counts and weights must be 0 or more."] = column < 0
        if part == "count":
            faults[name, "fractional", WHOLE_COUNTS] = column.clip(0, 2**53).floor() < column
    return faults
