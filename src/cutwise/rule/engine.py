"""A rule on a lazy frame: the decisions are expressions that the engine works out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import add
from typing import Any

import narwhals as nw
import numpy as np

from cutwise.core.columns import ROW, Columns, has_column
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.sample import Roles
from cutwise.core.widths import rounded_to
from cutwise.data.engine import engine_curve
from cutwise.data.engine.changes import changed_between_passes
from cutwise.data.engine.rows import Lazy, category, fetch, names_in, number, stored, type_of, width_in
from cutwise.rule.added import AddedNames
from cutwise.rule.capacity import Capacity, Tie, wins_draw
from cutwise.rule.count import Count, is_stray
from cutwise.rule.format import RuleFile
from cutwise.rule.observing import UNSCORED, Observed
from cutwise.rule.policies import DECISIONS, FLAG, REVIEW
from cutwise.rule.survey import Surveyor
from cutwise.scoring.backend import Lookup

MOST_VALUES = 100_000
"""A column with more values than this is no category, and they are not fetched."""


@dataclass(eq=False)
class InEngine:
    """The back end for rows that stay in Polars, DuckDB or Spark. The `frame` gains some `working` columns."""

    frame: Lazy
    working: list[str] = field(default_factory=list)
    _distinct: dict[str, list[Any]] = field(default_factory=dict)

    def number(self, column: str, *, lenient: bool) -> nw.Expr:
        return _finite(number(self.frame, column))

    def distinct(self, column: str) -> Sequence[object]:
        if column not in self._distinct:
            found = fetch(self.frame.select(value=category(self.frame, column)).unique().head(MOST_VALUES + 1))
            if len(found) > MOST_VALUES:
                raise CutwiseError(f"{column!r} has over {MOST_VALUES:,} values, unlike the model's categories.")
            self._distinct[column] = found["value"].to_list()
        return self._distinct[column]

    def look_up(self, table: Lookup) -> nw.Expr:
        column, values = category(self.frame, table.column), self.distinct(table.column)
        effects = dict(zip([None, *values], table.effects_of([None, *values]), strict=True))
        blank, other = (nw.lit(each, nw.Float64) for each in (effects.pop(None), table.other))
        if listed := {value: each for value, each in effects.items() if each != table.other}:
            other = column.replace_strict(listed, default=table.other, return_dtype=nw.Float64)
        return nw.when(column.is_null()).then(blank).otherwise(other)

    def clip(self, values: nw.Expr, low: float, high: float) -> nw.Expr:
        # Some engines clip a null to a bound.
        return nw.when(~values.is_null()).then(values.clip(low, high))

    def kept(self, values: nw.Expr) -> nw.Expr:
        self.working.append(name := f"cutwise working {len(self.working)}")
        self.frame = self.frame.with_columns(**{name: values})
        return nw.col(name)

    def divide(self, values: nw.Expr, divisors: nw.Expr) -> nw.Expr:
        return values / nw.when(divisors != 0).then(divisors)

    def fill(self, values: nw.Expr, number: float) -> nw.Expr:
        return values.fill_null(number)

    def total(self, start: float, terms: Iterable[nw.Expr]) -> nw.Expr:
        return reduce(add, terms, nw.lit(start, nw.Float64))

    def logistic(self, log_odds: nw.Expr) -> nw.Expr:
        return 1.0 / (1.0 + (log_odds * -1.0).exp())

    def reaches(self, values: nw.Expr, threshold: float, *, from_below: bool = True, stored_in: str = "") -> nw.Expr:
        if stored_in:
            threshold = float(rounded_to(width_in(self.frame, stored_in), threshold))
        return (values >= threshold if from_below else values <= threshold).cast(nw.Int8)

    def count(self, conditions: Mapping[Any, nw.Expr]) -> tuple[int, dict[Any, int]]:
        return _count(self.frame, conditions)

    def sums(self, values: Mapping[Any, nw.Expr]) -> dict[Any, float]:
        frame = self.frame.select(
            **{f"value{place}": each.cast(nw.Float64) for place, each in enumerate(values.values())}
        )
        found = fetch(frame.select(nw.all().sum())).row(0)
        return {key: each or 0.0 for key, each in zip(values, found, strict=True)}


def _finite(values: nw.Expr) -> nw.Expr:
    return nw.when(values.is_finite()).then(values)


def _count(frame: Lazy, conditions: Mapping[Any, nw.Expr]) -> tuple[int, dict[Any, int]]:
    marks = {f"met{place}": each.fill_null(False).cast(nw.Int64) for place, each in enumerate(conditions.values())}
    rows, *counts = fetch(frame.select(**marks).select(nw.len(), nw.all().sum().cast(nw.Int64))).row(0)
    return rows, {key: count or 0 for key, count in zip(conditions, counts, strict=True)}


@dataclass(frozen=True)
class LazyDecisions:
    """The `frame` with its added columns, still lazy, and their `count`."""

    frame: Any
    count: Count

    @classmethod
    def of(
        cls, rule: RuleFile, data: Any, capacity: Capacity | None, *, force: bool, label: str | None = None
    ) -> "LazyDecisions":
        rows, scorer, policy = InEngine(nw.from_native(data)), rule.scorer, rule.policy
        names = names_in(rows.frame)
        added = AddedNames.of(rule, names, label)
        measure = rows.kept(_finite(rows.kept(scorer.measure(rows))))
        flags, scores = rows.kept(policy.flags(scorer, rows, measure)), scorer.scores(rows, measure)
        priority = policy.priority(scorer, rows, measure)
        outcomes = {"passing": flags == FLAG, "reviewed": flags == REVIEW, "undecided": flags.is_null()}
        surveyor = Surveyor(rule)
        surveyor.add(rows, outcomes | {"strays": is_stray(rule, scores)})
        if not force:
            surveyor.survey.refuse_changes()
        frame = rows.frame.with_columns(**added.given(scores, priority, _in_words(flags) if policy.reviews else flags))
        tie = None
        if capacity:
            keys = [priority]
            keys += [number(rows.frame, capacity.tie_break).fill_null(-np.inf)] if capacity.tie_break else []
            if capacity.places < surveyor.counts["passing"]:
                frame, tie = _within(capacity.places, frame, added.decisions, keys, names)
        return cls(frame.drop(rows.working).to_native(), Count.of(surveyor, names, capacity, tie))


def _in_words(flags: nw.Expr) -> nw.Expr:
    return nw.coalesce(*(nw.when(flags == code).then(nw.lit(word)) for code, word in DECISIONS.items()))


def _within(places: int, frame: Lazy, flagged: str, keys: list[nw.Expr], names: list[str]) -> tuple[Lazy, Tie | None]:
    """The frame with only the flags that get a place. The steps are those of `Contenders.winners`."""
    rivals, chosen, tied = nw.col(flagged) == 1, nw.lit(False), []
    for key in keys:
        competing = frame.filter(rivals).select(key=key)
        first_out = fetch(competing.top_k(places + 1, by="key").select(nw.col("key").min())).item()
        _, found = _count(competing, {"ahead": nw.col("key") > first_out, "level": nw.col("key") == first_out})
        if not found["ahead"] <= places < found["ahead"] + found["level"]:
            raise changed_between_passes()
        chosen, rivals = chosen | (rivals & (key > first_out)), rivals & (key == first_out)
        places -= found["ahead"]
        tied.append((found["level"], places))
    working = {}
    if places:
        kinds = {name: type_of(frame, name) for name in names}
        plain = [
            name
            for name, kind in kinds.items()
            if not kind.is_nested() and kind not in (nw.Binary, nw.Object, nw.Unknown)
        ]
        ordering = [key for name in plain for key in _sort_keys(frame, name)]
        cells = {f"{flagged} cell {place}": key for place, key in enumerate(ordering)}
        working = {f"{flagged} rival": rivals.fill_null(False), f"{flagged} key": keys[0], **cells}
        position = nw.col(flagged).cum_count().over(f"{flagged} rival", f"{flagged} key", order_by=list(cells)) - 1
        frame = frame.with_columns(**working).with_columns(**{f"{flagged} position": position.cast(nw.Int64)})
        chosen |= rivals & wins_draw(nw.col(f"{flagged} position"), *tied[-1])
        working[f"{flagged} position"] = position
    decided = nw.when(~nw.col(flagged).is_null()).then(chosen.fill_null(False).cast(nw.Int8))
    return frame.with_columns(**{flagged: decided}).drop(*working), Tie(*tied[0], places) if tied[0][1] else None


def _sort_keys(frame: Lazy, name: str) -> list[nw.Expr]:
    column, kind = category(frame, name), type_of(frame, name)
    return [column] if kind.is_numeric() or kind == nw.Boolean else [column.str.len_chars(), column]


@dataclass(frozen=True, eq=False)
class LazyTable:
    """New rows in an engine, to check a rule on."""

    data: Any
    table: Columns | None

    @cached_property
    def rows(self) -> InEngine:
        return InEngine(nw.from_native(self.data))

    @property
    def names(self) -> Sequence[str]:
        return names_in(self.rows.frame)

    def observed(self, rule: RuleFile, roles: Roles) -> Observed:
        rows = self.rows
        measure = rows.kept(_finite(rows.kept(rule.scorer.measure(rows))))
        scores, flags = rule.scorer.scores(rows, measure), rows.kept(rule.policy.flags(rule.scorer, rows, measure))
        source = rows.frame
        others = {name: number(source, name) for name in (roles.counts, roles.weights) if name}
        others |= {roles.cluster: stored(source, roles.cluster)} if roles.cluster else {}
        others |= {ROW: nw.col(ROW)} if self.table else {}

        def curve(scores: nw.Expr, labels: nw.Expr, **changes: Any) -> Curve:
            frame = source.select(**others, **{roles.score: scores, roles.label: labels})
            return engine_curve(frame, replace(roles, **changes), self.table)

        width = width_in(source, roles.score) if rule.scorer.stored_in else None
        scored = curve(scores, nw.lit(False), positive=True, width=width, cluster=None)
        if not has_column(self.names, roles.label):
            return Observed.of(rule, roles, rows, flags, scored, None)
        decided = curve(rows.fill(flags, UNSCORED), stored(source, roles.label), lower_is_positive=False)
        return Observed.of(rule, roles, rows, flags, scored, decided, rows)
