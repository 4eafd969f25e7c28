"""A cut-off with all that is needed to put it to use."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from cutwise.choice import Choice
from cutwise.core.columns import Columns, has_column
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.metrics import METRICS
from cutwise.core.sample import take_sample
from cutwise.core.text import Displayed, Grid, percent
from cutwise.data.curves import is_lazy
from cutwise.data.files.output import replacing
from cutwise.data.frames import as_columns, gather
from cutwise.rule import checking, deciding
from cutwise.rule.checking import Check
from cutwise.rule.deciding import Decisions
from cutwise.rule.format import RuleFile, decode, encode
from cutwise.rule.making import rule_file
from cutwise.rule.sql import to_sql


@dataclass(frozen=True, repr=False)
class Rule(Displayed):
    """A score column or a model, a cut-off, and what was promised of it. `terms` is what the file holds."""

    terms: RuleFile

    @classmethod
    def of(cls, choice: Choice) -> "Rule":
        """The rule of a choice, with the model if it was made on a `fit`."""
        return cls(rule_file(choice))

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
        return self.terms.cutoff

    def reading(self, score: str) -> "Rule":
        """The same rule, taking its scores from the column with this name."""
        if self.terms.model is not None:
            raise CutwiseError("This rule holds a model, which works out its own scores from the features.")
        return Rule(msgspec.structs.replace(self.terms, score=score))

    def decide(self, data: Any, *, capacity: int | None = None) -> Decisions:
        """The decision on each row of a table, or on each of some scores, as arrays.

        With `capacity`, at most that many of the rows that pass the cut-off are flagged, the highest first.
        Rows that tie for the last places are all left unflagged.
        """
        return deciding.decide(self.terms, self._columns(data), capacity)

    def apply(self, data: Any, *, capacity: int | None = None) -> Any:
        """The dataframe with `flagged` added, and `probability` for a model. A lazy frame stays lazy.

        A file from `read` comes back as a Polars frame.
        """
        if is_lazy(data):
            from cutwise.rule.engine import LazyDecisions

            return LazyDecisions.of(self.terms, data, capacity).frame()
        decisions = self.decide(data, capacity=capacity)
        if isinstance(data, Columns) and hasattr(data, "to_polars"):
            data = data.to_polars()
        if isinstance(data, Columns | Mapping) or not hasattr(data, "columns"):
            raise CutwiseError("apply adds columns to a dataframe. For anything else, use decide.")
        return deciding.with_decisions(self.terms, data, decisions)

    def sql(self) -> str:
        """An expression that gives 1, 0, or NULL for a row that cannot be scored."""
        return to_sql(self.terms)

    def check(self, data: Any, labels: Any = None, *, counts: str | None = None, weights: str | None = None) -> Check:
        """Whether the promises hold on new rows: a table, or scores.

        `labels` names the table's label column if it is not the rule's, or gives the labels of the scores.
        Without labels, only the shift in the scores is reported. `counts` and `weights` name columns of the
        table; by default, those that the rule was chosen with, if it has them.
        """
        if is_lazy(data):
            from cutwise.rule.engine import lazy_curves

            return checking.check(self.terms, *lazy_curves(self.terms, data, labels, counts, weights))
        columns = self._columns(data)
        roles = checking.roles_in(self.terms, columns.names, counts, weights)
        scores, _ = deciding.scores_and_strengths(self.terms, columns)
        multipliers = {name: columns.numbers(name) for name in (roles.counts, roles.weights) if name}
        unlabelled = replace(gather({roles.label: np.zeros(len(scores), bool), **multipliers}), notes=columns.notes)
        scored = Curve.of(take_sample(unlabelled, replace(roles, positive=True), scores))
        if isinstance(labels, str):
            roles = replace(roles, label=columns.find(labels))
        elif labels is not None:
            rows = data.index.to_series() if hasattr(data, "iloc") else scores
            columns = gather({roles.label: labels, "the data": rows, **multipliers})
        labelled = Curve.of(take_sample(columns, roles, scores)) if has_column(columns.names, roles.label) else None
        return checking.check(self.terms, labelled, scored)

    def _columns(self, data: Any) -> Columns:
        if isinstance(data, Columns | Mapping | str | Path) or hasattr(data, "columns"):
            return as_columns(data)
        return deciding.lone_scores(self.terms, data)

    def _display(self) -> tuple[str, Grid]:
        terms = self.terms
        rows = [
            [
                METRICS[each.metric].title,
                f"{each.operator} {percent(each.bound)}",
                percent(terms.expected.get(each.metric)),
            ]
            for each in terms.promises
        ]
        return f"{terms.sentence} Goal: {terms.goal}.", Grid(["", "promised", "expected"], rows)
