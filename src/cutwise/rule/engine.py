"""A rule on a lazy frame: the decisions are expressions that the engine works out."""

import math
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw

from cutwise.core.columns import has_column
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.data.engine import engine_curve
from cutwise.data.engine.rows import MOST_DISTINCT, Lazy, among, category, column_in, distinct, fetch, number
from cutwise.model.logistic import Categorical, Numeric
from cutwise.rule.checking import roles_in
from cutwise.rule.deciding import FLAGGED, Count, check_capacity, refuse_overwriting, sign, threshold, usual_range
from cutwise.rule.format import RuleFile


def _effect(frame: Lazy, feature: Numeric | Categorical) -> nw.Expr:
    if isinstance(feature, Numeric):
        return feature.coefficient * number(frame, feature.column)
    column = category(frame, feature.column)
    if len(values := distinct(frame, column)) > MOST_DISTINCT:
        raise CutwiseError(f"{feature.column!r} has over {MOST_DISTINCT:,} values, unlike the model's categories.")
    known = {value: each for value, each in zip(values, feature.effects_of(values), strict=True) if each == each}
    if not known:
        return nw.when(among(column, [])).then(0.0)
    return column.replace_strict(known, default=None, return_dtype=nw.Float64)


def _strength(rule: RuleFile, frame: Lazy) -> nw.Expr:
    if rule.model is None:
        total = sign(rule) * number(frame, rule.score)
    else:
        total = nw.lit(rule.model.intercept, nw.Float64)
        for feature in rule.model.features:
            total += _effect(frame, feature)
    return total * nw.when(total.is_finite()).then(1.0)


def _score(rule: RuleFile, strength: nw.Expr) -> nw.Expr:
    return sign(rule) * strength if rule.model is None else 1.0 / (1.0 + (-1.0 * strength).exp())


@dataclass(frozen=True)
class LazyDecisions:
    """`first_out` is the strength of the first row for which there was no room."""

    rule: RuleFile
    source: Lazy
    strength: nw.Expr
    capacity: int | None
    first_out: float = -math.inf

    @classmethod
    def of(cls, rule: RuleFile, data: Any, capacity: int | None) -> "LazyDecisions":
        check_capacity(capacity)
        source: Lazy = nw.from_native(data)
        refuse_overwriting(rule, source.collect_schema().names())
        decisions = cls(rule, source, _strength(rule, source), capacity)
        if capacity is None:
            return decisions
        passing = source.select(strength=decisions.strength).filter(nw.col("strength") >= threshold(rule))
        top = passing.top_k(int(capacity) + 1, by="strength")
        rows, last = fetch(top.select(nw.len(), nw.col("strength").min())).row(0)
        return replace(decisions, first_out=last) if rows > capacity else decisions

    def _flags(self, strength: nw.Expr) -> nw.Expr:
        return strength >= max(threshold(self.rule), math.nextafter(self.first_out, math.inf))

    def frame(self) -> Any:
        added = {} if self.rule.model is None else {self.rule.score: _score(self.rule, self.strength)}
        return self.source.with_columns(**added, **{FLAGGED: self._flags(self.strength).cast(nw.Int8)}).to_native()

    def count(self) -> Count:
        strength = nw.col("strength")
        marks = {
            "flagged": self._flags(strength),
            "undecided": strength.is_null(),
            "past": strength >= threshold(self.rule),
            "tied": strength == self.first_out,
            "strays": ~_score(self.rule, strength).is_between(*usual_range(self.rule)),
        }
        totals = {name: each.fill_null(False).cast(nw.Int64).sum().cast(nw.Int64) for name, each in marks.items()}
        rows, flagged, undecided, past, tied, strays = fetch(
            self.source.select(strength=self.strength).select(nw.len(), **totals)
        ).row(0)
        return Count(
            self.rule, rows, flagged, undecided, past, tied if flagged != self.capacity else 0, self.capacity, strays
        )


def lazy_curves(
    rule: RuleFile, data: Any, label: Any, counts: str | None, weights: str | None
) -> tuple[Curve | None, Curve]:
    """The curve of the labelled rows, if there are any, and that of all rows with a score."""
    if not isinstance(label, str | None):
        raise CutwiseError(
            "A lazy frame's rows have no order to match labels by. Join them to it, and name the column."
        )
    source: Lazy = nw.from_native(data)
    roles = roles_in(rule, source.collect_schema().names(), counts, weights)
    scores = {name: number(source, name) for name in (roles.counts, roles.weights) if name}
    scores[roles.score] = _score(rule, _strength(rule, source))
    unlabelled = source.select(**scores, **{roles.label: nw.lit(False)})
    scored = engine_curve(unlabelled, replace(roles, positive=True))
    if label is None and not has_column(source.collect_schema().names(), roles.label):
        return None, scored
    labels = {roles.label: nw.col(column_in(source, label or roles.label))}
    return engine_curve(source.select(**scores, **labels), roles), scored
