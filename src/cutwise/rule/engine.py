"""A rule on a lazy frame: the decisions are expressions that the engine works out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import add
from typing import Any

import narwhals as nw
import numpy as np

from cutwise.core.columns import has_column
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.sample import Roles
from cutwise.core.widths import rounded_to
from cutwise.data.engine import engine_curve
from cutwise.data.engine.changes import changed_between_passes
from cutwise.data.engine.rows import Lazy, category, fetch, names_in, number, stored, type_of, width_in
from cutwise.rule.capacity import Capacity, Tie, wins_draw
from cutwise.rule.count import Count, is_stray
from cutwise.rule.deciding import flags_name, renamed, scores_name
from cutwise.rule.format import RuleFile
from cutwise.rule.observing import UNSCORED, Observed
from cutwise.rule.survey import Survey
from cutwise.scoring.backend import Lookup

MOST_VALUES = 100_000
"""A column with more values than this is no category, and they are not fetched."""


@dataclass(frozen=True, eq=False)
class InEngine:
    """The back end for rows that stay in Polars, DuckDB or Spark."""

    frame: Lazy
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

    def means(self, values: Mapping[Any, nw.Expr]) -> dict[Any, float | None]:
        frame = self.frame.select(**{f"value{place}": each for place, each in enumerate(values.values())})
        return dict(zip(values, fetch(frame.select(nw.all().mean())).row(0), strict=True))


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
    def of(cls, rule: RuleFile, data: Any, capacity: Capacity | None, *, force: bool) -> "LazyDecisions":
        rows = InEngine(nw.from_native(data))
        names = names_in(rows.frame)
        flagged, scored = flags_name(names), scores_name(rule, names)
        measure = _finite(rule.scorer.measure(rows))
        flags, scores = rule.policy.flags(rule.scorer, rows, measure), rule.scorer.scores(rows, measure)
        outcomes = {"passing": flags == 1, "undecided": flags.is_null(), "strays": is_stray(rule, scores)}
        survey, found = Survey.counting(rule, rows, outcomes)
        if not force:
            survey.refuse_changes()
        frame = rows.frame.with_columns(**({scored: scores} if scored else {}), **{flagged: flags})
        places, tie = found["passing"], None
        if capacity:
            keys = [rule.policy.priority(rule.scorer, measure)]
            keys += [number(rows.frame, capacity.tie_break).fill_null(-np.inf)] if capacity.tie_break else []
            if capacity.places < places:
                (frame, tie), places = _within(capacity.places, frame, flagged, keys, names), capacity.places
        passing, undecided, strays = found.values()
        count = Count(rule, survey, places, passing, undecided, strays, capacity, tie, renamed=renamed(rule, names))
        return cls(frame.to_native(), count)


def _within(places: int, frame: Lazy, flagged: str, keys: list[nw.Expr], names: list[str]) -> tuple[Lazy, Tie | None]:
    """The frame with only the flags that get a place. The steps are those of `capacity.within`."""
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

    @cached_property
    def rows(self) -> InEngine:
        return InEngine(nw.from_native(self.data))

    @property
    def names(self) -> Sequence[str]:
        return names_in(self.rows.frame)

    def observed(self, rule: RuleFile, roles: Roles) -> Observed:
        rows, source = self.rows, self.rows.frame
        measure = _finite(rule.scorer.measure(rows))
        scores, flags = rule.scorer.scores(rows, measure), rule.policy.flags(rule.scorer, rows, measure)
        others = {name: number(source, name) for name in (roles.counts, roles.weights) if name}
        others |= {roles.cluster: stored(source, roles.cluster)} if roles.cluster else {}

        def curve(scores: nw.Expr, labels: nw.Expr, **changes: Any) -> Curve:
            frame = source.select(**others, **{roles.score: scores, roles.label: labels})
            return engine_curve(frame, replace(roles, **changes))

        width = None if rule.scorer.adds_scores else width_in(source, roles.score)
        scored = curve(scores, nw.lit(False), positive=True, width=width, cluster=None)
        if not has_column(self.names, roles.label):
            return Observed(scored, None)
        decided = curve(rows.fill(flags, UNSCORED), stored(source, roles.label), lower_is_positive=False)
        return Observed(scored, decided if decided.subject.rows else None)
