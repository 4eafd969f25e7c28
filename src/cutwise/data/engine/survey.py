"""The one pass over a lazy frame that checks its rows, and counts them by label and segment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import and_

import narwhals as nw
import numpy as np

from cutwise.core.arrays import Array, Bools
from cutwise.core.checks import (
    HUGE,
    LARGEST_EXACT,
    WEIGHT_RANGE,
    Failures,
    Inspection,
    Part,
    ValueCheck,
    checks_for,
    require_rows,
    run_checks,
)
from cutwise.core.columns import ROW, Columns
from cutwise.core.labels import Classes, Label, find_classes
from cutwise.core.sample import LeftOut, Roles
from cutwise.core.segments import group_values
from cutwise.data.engine.changes import Totals, clipped
from cutwise.data.engine.rows import MOST_DISTINCT, Lazy, among, category, fetch, number, stored, type_of


@dataclass(frozen=True, eq=False)
class Survey(Inspection):
    """What the pass found in each group of rows that share a label and a segment.

    `frame` has a column for each part, and the `segment` if there is one. `figures` has the aggregates by name.
    If the rows are a `table`'s, the frame has their positions in it too.
    """

    frame: Lazy
    classes: Classes
    labels: Sequence[Label | None]
    segments: Sequence[Label | None]
    figures: Mapping[str, Array]
    table: Columns | None

    def failing(self, part: Part, check: ValueCheck) -> Failures:
        return self._failures(int(np.sum(self.figures.get(f"{check.fault}_{part}", 0))), check.fails(nw.col(part)))

    def missing(self, part: Part) -> Failures:
        if part == "label":
            unlabelled = among(nw.col(part), self.labels_of(None))
            return self._failures(int(self.figures["rows"][self.of_class(None)].sum()), unlabelled)
        return self._failures(int(self.figures[f"missing_{part}"].sum()), nw.col(part).is_null())

    def _failures(self, rows: int, failing: nw.Expr) -> Failures:
        return Failures(rows, _places(self.frame, self.table, failing) if rows else ())

    def total_count(self) -> float:
        return float(self.figures["total_count"].sum())

    def largest_weight(self) -> float:
        return float(self.figures["largest_weight"].max())

    def of_class(self, kind: bool | None) -> Bools:
        """Which groups are positive (True), negative (False) or without a label (None)."""
        return np.array([self.classes.of(label) is kind for label in self.labels])

    def labels_of(self, *kinds: bool | None) -> list[Label | None]:
        """The values that stand for these classes."""
        return [label for label in dict.fromkeys(self.labels) if self.classes.of(label) in kinds]

    def only(self, segments: Sequence[Label | None]) -> "Survey":
        """The survey of the rows that have one of these values as their segment."""
        inside = np.array([each in segments for each in self.segments])
        figures = {name: each * inside for name, each in self.figures.items()}
        return replace(self, frame=self.frame.filter(among(nw.col("segment"), segments)), figures=figures)

    def _total(self, figure: str, kind: bool | None) -> float:
        return float(self.figures[figure][self.of_class(kind)].sum())

    @property
    def rows(self) -> int:
        """How many rows count."""
        return int(self._total("kept", True) + self._total("kept", False))

    @property
    def left_out(self) -> LeftOut:
        totals = (self._total("incomplete", True), self._total("incomplete", False), self._total("size", None))
        return LeftOut(*map(int, totals))

    def totals(self, sign: int) -> Totals:
        """What later passes must find again, once the scores have this sign."""
        classes = [[self._total("mass", True)], [self._total("mass", False)]]
        checksum = 2 * self._total("scores", True) + self._total("scores", False)
        return Totals(np.array(classes), np.array([sign * checksum]))


def is_kept(names: Mapping[Part, str]) -> nw.Expr:
    """Whether a row has all its numbers, and weighs something."""
    weighs = (nw.col(part) > 0 for part in ("counts", "weights") if part in names)
    return reduce(and_, weighs, ~nw.col("score").is_null()).fill_null(False)


def take_survey(source: Lazy, roles: Roles, names: Mapping[Part, str], by: str | None, table: Columns | None) -> Survey:
    """The survey of a frame whose rows have passed the checks."""
    keys = {"label": category(source, names["label"])}
    if by is not None:
        keys["segment"] = category(source, by)
    _refuse_many_groups(source.select(**keys), roles, by)
    numeric: dict[Part, str] = {part: name for part, name in names.items() if part != "label"}
    numbers: dict[str, nw.Expr] = {part: number(source, name) for part, name in numeric.items()}
    huge = {
        f"{HUGE.fault}_{part}": _ones(HUGE.fails(stored(source, name)))
        for part, name in numeric.items()
        if type_of(source, name).is_integer()
    }
    frame = source.select(*([ROW] if table else []), **keys, **numbers, **huge)

    terms = _terms(numeric)
    aggregates = [nw.len().alias("rows"), nw.col(*terms, *huge).sum().cast(nw.Float64)]
    marked = frame.with_columns(**terms)
    if "weights" in names:
        marked = marked.with_columns(largest_weight=nw.col("weights").fill_null(0.0))
        aggregates.append(nw.col("largest_weight").max())
    found = fetch(marked.group_by(*keys).agg(*aggregates))
    require_rows(len(found))

    labels, segments = found["label"].to_list(), [] if by is None else found["segment"].to_list()
    figures = {name: found[name].to_numpy() for name in found.columns if name not in keys}
    place = (lambda at: _places(frame, table, among(nw.col("label"), [labels[at]]))[0]) if table else None
    classes = find_classes(labels, roles.positive, rows=figures["rows"].tolist, place=place)
    survey = Survey(frame, classes, labels, segments, figures, table)
    run_checks(survey, names, may_drop=roles.may_drop)
    return survey


def _places(frame: Lazy, table: Columns | None, condition: nw.Expr) -> list[str]:
    if table is None:
        return []
    return [table.place(row, table.names[0]) for row in fetch(frame.filter(condition).select(ROW).head(3))[ROW]]


def _refuse_many_groups(keys: Lazy, roles: Roles, by: str | None) -> None:
    """Refuse labels or segments of which even the first rows have too many, before a row for each is fetched."""
    first = fetch(keys.head(10 * MOST_DISTINCT))
    labels = first["label"].unique().to_list()
    if len(labels) > MOST_DISTINCT:
        find_classes(labels, roles.positive, rows=lambda: [1] * len(labels))
    if by is not None:
        group_values(by, first["segment"].unique().to_list())


def _ones(condition: nw.Expr) -> nw.Expr:
    return condition.fill_null(False).cast(nw.Int64)


def _terms(numeric: Mapping[Part, str]) -> dict[str, nw.Expr]:
    """Each row's term in each sum. The rows are not checked yet, so numbers are clipped to where none overflows."""
    terms = {f"missing_{part}": _ones(nw.col(part).is_null()) for part in numeric}
    for part in numeric:
        on_floats = (check for check in checks_for(part) if check is not HUGE)
        terms |= {f"{check.fault}_{part}": _ones(check.fails(nw.col(part))) for check in on_floats}
    size = nw.lit(1.0)
    if "counts" in numeric:
        size = nw.col("counts").fill_null(1.0).clip(0.0, 2.0 * LARGEST_EXACT)
        terms["total_count"] = size * _ones(~nw.col("counts").is_null())
    mass = kept = size * _ones(is_kept(numeric))
    if "weights" in numeric:
        mass = kept * nw.col("weights").fill_null(0.0).clip(0.0, WEIGHT_RANGE[1])
    complete = reduce(and_, (~nw.col(part).is_null() for part in numeric))
    scores = mass * clipped(nw.col("score").fill_null(0.0))
    return terms | {"size": size, "incomplete": size * _ones(~complete), "kept": kept, "mass": mass, "scores": scores}
