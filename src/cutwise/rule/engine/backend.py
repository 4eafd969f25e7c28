"""The operations of scoring, as an engine's expressions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import add
from typing import Any

import narwhals as nw

from cutwise.core.errors import CutwiseError
from cutwise.core.widths import rounded_to
from cutwise.data.engine import spark
from cutwise.data.engine.rows import Lazy, category, fetch, number, width_in
from cutwise.rule.format import RuleFile
from cutwise.rule.sql.backend import InSql
from cutwise.rule.sql.dialects import DIALECTS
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
        if spark.holds(self.frame):  # Fetching the column's values would start a job.
            self.kept(category(self.frame, table.column))
            text = InSql(DIALECTS["spark"]).look_up(table, self.working[-1])
            return self.kept(spark.expression(self.frame, f"CAST({text} AS DOUBLE)"))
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

    def where(self, condition: nw.Expr, values: nw.Expr) -> nw.Expr:
        return nw.when(condition).then(values)

    def sums(self, values: Mapping[Any, nw.Expr]) -> tuple[int, dict[Any, float]]:
        rows, *sums = fetch(totals(self.frame, values.values())).row(0)
        return rows, dict(zip(values, sums, strict=True))

    def measured(self, rule: RuleFile) -> tuple[nw.Expr, nw.Expr]:
        """Each row's measure and its flag."""
        measure = self.kept(_finite(self.kept(rule.scorer.measure(self))))
        return measure, self.kept(rule.policy.flags(rule.scorer, self, measure))


def totals(frame: Lazy, values: Iterable[nw.Expr]) -> Lazy:
    """One row, with the number of `rows` and then each sum."""
    counts_truths = frame.implementation.is_polars()
    terms = {f"sum{place}": each if counts_truths else each.cast(nw.Float64) for place, each in enumerate(values)}
    return frame.select(**terms).select(nw.len().alias("rows"), nw.all().sum().cast(nw.Float64).fill_null(0.0))


def _finite(values: nw.Expr) -> nw.Expr:
    return nw.when(values.is_finite()).then(values)
