"""The checks that labels, scores, counts and weights must pass, in memory and in an engine alike."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from cutwise.core.errors import CutwiseError
from cutwise.core.text import counted
from cutwise.core.wording.options import option

Part: TypeAlias = Literal["label", "score", "counts", "weights"]
"""The part that a column plays."""

LARGEST_EXACT = 2**53
"""Up to here, float64 holds every whole number."""
WEIGHT_RANGE = (1e-120, 1e120)
"""Where the largest weight must lie, for sums of squares to stay within float64."""


@dataclass(frozen=True)
class Failures:
    """How many rows fail a check, and where the first few are. An engine's own rows have no places."""

    rows: int
    places: Sequence[str] = ()

    def refuse(self, name: str, fault: str, fix: str) -> None:
        if not self.rows:
            return
        places = [*self.places, "..."] if self.rows > len(self.places) else self.places
        where = f" ({', '.join(places)})" if self.places else ""
        raise CutwiseError(f"{name!r} has {counted(self.rows, f'{fault} value')}{where}. {fix}")


@dataclass(frozen=True, eq=False)
class ValueCheck:
    """A kind of value that is refused in the columns that play these `parts`.

    `fails` marks such values, using only operators that NumPy arrays and narwhals expressions share.
    `fix` is worded when it is needed, since it may name an option.
    """

    fault: str
    parts: tuple[Part, ...]
    fails: Callable[[Any], Any]
    fix: Callable[[], str]

    def refuse(self, name: str, failures: Failures) -> None:
        if failures.rows:
            failures.refuse(name, self.fault, self.fix())


HUGE = ValueCheck(
    "huge",
    ("score", "counts", "weights"),
    lambda integers: (integers > LARGEST_EXACT) | (integers < -LARGEST_EXACT),
    lambda: "Integers beyond 2**53 would merge as floats. Subtract an offset, or rescale them.",
)
"""For integers as they are stored. In memory, `Columns.numbers` refuses them as it makes them floats."""
INFINITE = ValueCheck(
    "infinite",
    ("score", "counts", "weights"),
    lambda values: (values == math.inf) | (values == -math.inf),
    lambda: "Replace them with finite numbers.",
)
NEGATIVE = ValueCheck(
    "negative",
    ("counts", "weights"),
    lambda values: values < 0,
    lambda: "Counts and weights must be 0 or more.",
)
FRACTIONAL = ValueCheck(
    "fractional",
    ("counts",),
    lambda values: values % 1 > 0,
    lambda: f"Counts are whole numbers of rows; pass sampling weights with {option('weights')} instead.",
)
VALUE_CHECKS = (HUGE, INFINITE, NEGATIVE, FRACTIONAL)


def checks_for(part: Part) -> list[ValueCheck]:
    """The checks on each value of a column that plays this part, in order."""
    return [check for check in VALUE_CHECKS if part in check.parts]


class Inspection(ABC):
    """What the checks ask about the rows. Memory answers from arrays, and an engine from one pass of aggregates."""

    @abstractmethod
    def failing(self, part: Part, check: ValueCheck) -> Failures: ...

    @abstractmethod
    def missing(self, part: Part) -> Failures: ...

    @abstractmethod
    def total_count(self) -> float: ...

    @abstractmethod
    def largest_weight(self) -> float:
        """The largest weight, or 0 if all are missing."""


def run_checks(rows: Inspection, names: Mapping[Part, str], *, may_drop: bool) -> None:
    """Refuse the first fault in the columns of these `names`. Missing values are one, unless they may be dropped."""
    for part, name in names.items():
        for check in checks_for(part):
            check.refuse(name, rows.failing(part, check))
    if "counts" in names and rows.total_count() > LARGEST_EXACT:
        raise CutwiseError(
            f"{names['counts']!r} adds up to more than 2**53 rows. Pass it with {option('weights')} instead."
        )
    heaviest = rows.largest_weight() if "weights" in names else 0
    if heaviest and not WEIGHT_RANGE[0] <= heaviest <= WEIGHT_RANGE[1]:
        raise CutwiseError(
            f"The largest of {names['weights']!r} is {heaviest:g}, too extreme to square. Rescale the weights."
        )
    if not may_drop:
        for part, name in names.items():
            rows.missing(part).refuse(name, "missing", f"Fill them in, or pass {option('missing', 'drop')}.")


def require_rows(rows: int) -> None:
    """Refuse an empty table."""
    if not rows:
        raise CutwiseError("There are no rows. Give at least one positive and one negative.")


def nested_values(name: str) -> CutwiseError:
    """The error for a column of lists or records where plain values are needed."""
    return CutwiseError(f"{name!r} must have one value a row, not lists or records.")
