"""A scorer and a policy, with all that is needed to put them to use."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from msgspec.structs import replace

from cutwise.core.columns import Columns, find_column
from cutwise.core.errors import CutwiseError
from cutwise.core.text import Displayed, Grid, amount, percent
from cutwise.data.curves import is_lazy
from cutwise.data.files.output import replacing
from cutwise.data.frames import as_columns, gather
from cutwise.data.periods import periods_of
from cutwise.data.subjects import Clustering
from cutwise.rule import checking, deciding, observing
from cutwise.rule.capacity import Capacity
from cutwise.rule.checking import Check
from cutwise.rule.deciding import Decisions
from cutwise.rule.format import RuleFile
from cutwise.rule.judging import TOLERANCE, check_tolerance
from cutwise.rule.sql import to_sql
from cutwise.rule.storage import decode, encode


class HasRule(Protocol):
    @property
    def rule(self) -> "Rule": ...


@dataclass(frozen=True, repr=False)
class Rule(Displayed):
    """A score column or a model, a cut-off, and what was promised of it. `terms` is what the file holds."""

    terms: RuleFile

    @staticmethod
    def of(choice: HasRule) -> "Rule":
        """The rule of a choice, with the model if it was made on a `fit`."""
        return choice.rule

    @classmethod
    def load(cls, path: str | Path) -> "Rule":
        """Open a rule file."""
        return cls(decode(Path(path)))

    def save(self, path: str | Path) -> None:
        """Write the rule file, whole or not at all."""
        with replacing(Path(path)) as temporary:
            temporary.write_bytes(encode(self.terms))

    @property
    def cutoff(self) -> float | None:
        return self.terms.policy.cutoff

    def reading(self, score: str) -> "Rule":
        """The same rule, taking its scores from the column with this name."""
        terms = self.terms
        if terms.scorer.adds_scores:
            raise CutwiseError("This rule holds a model, which works out its own scores from the features.")
        profiles = dict.fromkeys([score], *terms.profiles.values()) if terms.profiles else {}
        return Rule(replace(terms, scorer=replace(terms.scorer, column=score), profiles=profiles))

    def decide(
        self, data: Any, *, capacity: int | None = None, tie_break: str | None = None, force: bool = False
    ) -> Decisions:
        """The decision on each row of a table, or on each of some scores: arrays `flagged`, `scores` and `undecided`.

        With `capacity`, at most that many of the rows that pass the cut-off are flagged, the highest first. Rows that
        tie for the last places get them by the highest in the column `tie_break`, and then by a fixed draw. A column
        that has plainly changed its meaning is refused, unless `force`. The result's `count` says what was amiss.
        """
        return deciding.decide(self.terms, self._columns(data), Capacity.of(capacity, tie_break), force=force)

    def apply(
        self, data: Any, *, capacity: int | None = None, tie_break: str | None = None, force: bool = False
    ) -> Any:
        """The dataframe with `flagged` added, and `probability` for a model. The options are those of `decide`.

        A lazy frame stays lazy, once it has been surveyed. A file from `read` comes back as a Polars frame.
        Undecided rows, ties, and blanks or levels that are new to the rule raise a `CutwiseWarning`.
        """
        if is_lazy(data):
            from cutwise.rule.engine import LazyDecisions

            lazy = LazyDecisions.of(self.terms, data, Capacity.of(capacity, tie_break), force=force)
            lazy.count.warn()
            return lazy.frame
        decisions = self.decide(data, capacity=capacity, tie_break=tie_break, force=force)
        if isinstance(data, Columns) and hasattr(data, "to_polars"):
            data = data.to_polars()
        if isinstance(data, Columns | Mapping) or not hasattr(data, "columns"):
            raise CutwiseError("apply adds columns to a dataframe. For anything else, use decide.")
        frame = deciding.with_decisions(data, decisions)
        decisions.count.warn()
        return frame

    def sql(self, dialect: str | None = None) -> str:
        """An expression that gives 1, 0, or NULL for a row that cannot be scored.

        `dialect` is one of postgres, mysql, spark, bigquery, snowflake, tsql, duckdb and sqlite.
        """
        return to_sql(self.terms, dialect)

    def check(
        self,
        data: Any,
        labels: Any = None,
        *,
        counts: str | None = None,
        weights: str | None = None,
        cluster: Clustering = None,
        period: str | None = None,
        tolerance: float = TOLERANCE,
    ) -> Check:
        """Whether the rule still does what it was chosen for, on new rows: a table, or scores.

        `labels` names the table's label column if it is not the rule's, or gives the labels of the scores. Without
        labels, only the shift is reported. `counts`, `weights` and `cluster` name columns of the table; by default,
        those that the rule was chosen with. `period` names one of periods or dates, each of which gets a verdict.
        The rule is broken if its errors or its money are surely worse by more than the fraction `tolerance`.
        """
        check_tolerance(tolerance)
        rule, are_apart = self.terms, not isinstance(labels, str | None)
        if are_apart and (period is not None or is_lazy(data)):
            raise CutwiseError("These rows cannot be matched to labels by their order. Join them, and name the column.")
        source = data if is_lazy(data) else self._columns(data)
        table = observing.table_of(source)
        roles = observing.roles_in(rule, source, table.names, counts, weights, cluster)
        if isinstance(labels, str):
            roles = dataclasses.replace(roles, label=find_column(table.names, labels))
        if are_apart:
            index = data.index.to_series() if hasattr(data, "iloc") else None
            table = observing.InMemoryTable(source, observing.beside(source, roles, labels, index))
        observed = table.observed(rule, roles)
        periods = {}
        if period is not None:
            found = periods_of(source, period)
            periods = {
                name: observing.table_of(found.rows(at, at + 1)).observed(rule, roles)
                for at, name in enumerate(found.names)
            }
        return checking.check(rule, table.rows, observed, periods, tolerance)

    def _columns(self, data: Any) -> Columns:
        if isinstance(data, Columns | Mapping | str | Path) or hasattr(data, "columns"):
            return as_columns(data)
        if self.terms.scorer.adds_scores:
            raise CutwiseError("This rule holds a model, so it needs a dataframe of features, not scores.")
        return gather({self.terms.scorer.column: data})

    def _display(self) -> tuple[str, Grid]:
        terms = self.terms
        rows = []
        for each in terms.promises:
            shown = percent if each.is_share else amount
            rows.append([each.title, f"{each.operator} {shown(each.bound)}", shown(terms.expected.get(each.metric))])
        return f"{terms.sentence} Goal: {terms.goal}.", Grid(["", "promised", "expected"], rows)
