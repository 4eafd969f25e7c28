"""The library's own arithmetic, recorded as steps that the page's script repeats on other numbers.

A metric, a limit or a policy is run once on `Term`s in place of arrays. The script therefore has no formula of its
own, and cannot disagree with the library.
"""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Formulas:
    """Steps, each with its place in the order. A step is an input, a constant, or a ufunc of earlier places."""

    places: dict[tuple[str | int, ...], int] = field(default_factory=dict)

    def input(self, name: str, value: float = np.nan) -> "Term":
        """A number that the script supplies. The `value` is the one that the page opens with."""
        return self.term(("input", name), value)

    def term(self, step: tuple[str | int, ...], value: Any) -> "Term":
        term = np.array(value, np.float64, ndmin=1).view(Term)
        term.formulas = self
        term.place = self.places.setdefault(step, len(self.places))
        return term

    def place_of(self, operand: Any) -> int:
        if isinstance(operand, Term):
            return operand.place
        # As text, because JSON has no infinity.
        return self.term(("constant", json.dumps(float(operand))), operand).place

    @property
    def steps(self) -> list[tuple[str | int, ...]]:
        return list(self.places)


class Term(np.ndarray[Any, Any]):
    """An array of one number, which records all arithmetic on it in its `formulas`."""

    formulas: Formulas
    place: int

    def __array_finalize__(self, source: Any) -> None:
        if isinstance(source, Term):
            vars(self).update(vars(source))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> "Term":
        with np.errstate(all="ignore"):
            value = ufunc(*map(np.asarray, operands))
        return self.formulas.term((ufunc.__name__, *map(self.formulas.place_of, operands)), value)
