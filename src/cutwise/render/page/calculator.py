"""The part of the page that decides one typed row. The rule's own policy does so, on a back end that records it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cutwise.core.text import exactly
from cutwise.render.page.formulas import Formulas
from cutwise.rule.policies import ExpectedGain
from cutwise.scoring.backend import Lookup, Values
from cutwise.scoring.scorers import Model
from cutwise.study import Choice


@dataclass(frozen=True)
class Field:
    """A box for a column's number, or a list of `options` with the number that each stands for."""

    column: str
    options: tuple[tuple[str, float], ...] = ()


@dataclass(frozen=True, eq=False)
class InForm:
    """The back end for one row that the reader types. Each column that is read becomes one of the `fields`."""

    formulas: Formulas = field(default_factory=Formulas)
    fields: dict[Field, str] = field(default_factory=dict)

    def _read(self, source: Field) -> Values:
        return self.formulas.input(self.fields.setdefault(source, f"field-{len(self.fields)}"))

    def number(self, column: str, *, lenient: bool) -> Values:
        return self._read(Field(column))

    def look_up(self, table: Lookup) -> Values:
        (blank,) = table.effects_of([None])
        options = [*table.levels.items(), ("(blank)", blank), ("(any other)", table.other)]
        return self._read(Field(table.column, tuple((name, each) for name, each in options if each is not None)))

    def clip(self, values: Values, low: float, high: float) -> Values:
        return np.minimum(np.maximum(values, low), high)

    def kept(self, values: Values) -> Values:
        return values

    def divide(self, values: Values, divisors: Values) -> Values:
        quotient = values / divisors
        # Infinity times 0 is NaN.
        return quotient + quotient * 0

    def fill(self, values: Values, number: float) -> Values:
        # These two pass over NaN.
        return np.fmin(values, np.fmax(values, number))

    def total(self, start: float, terms: Iterable[Values]) -> Values:
        return sum(terms, start)

    def logistic(self, log_odds: Values) -> Values:
        return 1 / (1 + np.exp(-log_odds))

    def reaches(self, values: Values, threshold: float, *, from_below: bool = True, stored_in: str = "") -> Values:
        return np.heaviside(values - threshold if from_below else threshold - values, 1)


@dataclass(frozen=True, eq=False)
class Form:
    """The fields of one row, the score first, and the places of the `results` among the steps."""

    choice: Choice
    row: InForm
    results: dict[str, int]

    scripts = ("calculator.js",)

    @classmethod
    def of(cls, choice: Choice) -> "Form":
        policy = choice.policy
        assert isinstance(policy, ExpectedGain)
        scorer = choice.rows.scorer
        row = InForm()
        measure = row.number(scorer.column, lenient=False) if scorer.adds_scores else scorer.measure(row)
        if isinstance(scorer, Model):
            measure = np.log(measure) - np.log1p(-measure)
        results = {
            "gain": policy.priority(scorer, row, measure),
            "risk": policy.risk(row, measure),
            "decision": policy.flags(scorer, row, measure),
        }
        return cls(choice, row, {name: each.place for name, each in results.items()})

    @property
    def medians(self) -> dict[str, str]:
        """What the rule takes for a blank amount."""
        assert self.choice.amounts is not None
        return {each.column: exactly(each.median) for each in self.choice.amounts.columns.values()}

    def for_script(self, has_room: bool) -> dict[str, Any]:
        return {
            "steps": self.row.formulas.steps,
            **self.results,
            "isProbability": isinstance(self.choice.rows.scorer, Model),
        }
