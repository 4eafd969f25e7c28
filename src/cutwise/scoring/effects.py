"""What one column adds to a model's log odds or a card's points. A `blank` or `other` of None gives no score."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import pairwise
from typing import ClassVar, TypeAlias

from msgspec import field

from cutwise.core.columns import MISSING_SPELLINGS
from cutwise.core.widths import rounded_to
from cutwise.scoring.backend import Backend, Values
from cutwise.scoring.levels import Levels, level_key
from cutwise.scoring.stored import Stored


class Slope(Stored, frozen=True, tag="number", omit_defaults=True):
    """A number's effect as a straight line. Each of the `codes`, such as -999, has an effect of its own instead."""

    column: str
    coefficient: float
    blank: float | None = None
    codes: dict[float, float] = field(default_factory=dict)

    def on(self, rows: Backend) -> Values:
        if self.blank is None:
            return rows.number(self.column, lenient=False) * self.coefficient
        return _with_gaps(self, rows, self.blank, lambda numbers: numbers * self.coefficient)


class Bends(Stored, frozen=True, tag="curve", omit_defaults=True):
    """A number's effect as straight pieces between `knots`, level beyond the first and the last.

    `codes` are a Slope's.
    """

    column: str
    knots: tuple[float, ...]
    effects: tuple[float, ...]
    blank: float
    codes: dict[float, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_knots(self.knots, self.effects)

    @property
    def pieces(self) -> list[tuple[float, float, float]]:
        """Each piece's ends and its slope."""
        return pieces_of(self.knots, self.effects)

    def on(self, rows: Backend) -> Values:
        return _with_gaps(self, rows, self.blank, lambda numbers: interpolated(rows, numbers, self.knots, self.effects))


class Steps(Stored, frozen=True, tag="steps", omit_defaults=True):
    """A number's effect as steps. A value at or above one of the `edges` has the next of the `effects`.

    `codes` are a Slope's.
    """

    column: str
    edges: tuple[float, ...]
    effects: tuple[float, ...]
    blank: float
    codes: dict[float, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if len(self.effects) != len(self.edges) + 1 or any(low >= high for low, high in pairwise(self.edges)):
            raise ValueError("steps need rising edges, and one more effect than edges")

    @property
    def numbers(self) -> list[float]:
        """Every effect that a row can have."""
        return [*self.effects, self.blank, *self.codes.values()]

    def on(self, rows: Backend) -> Values:
        def stepped(numbers: Values) -> Values:
            rises = zip(map(least_stored, self.edges), pairwise(self.effects), strict=True)
            terms = [rows.reaches(numbers, edge) * float(after - before) for edge, (before, after) in rises]
            return rows.total(self.effects[0], terms or [numbers * 0.0])

        return _with_gaps(self, rows, self.blank, stepped)


def least_stored(bound: float) -> float:
    """A short bound, or its float32 neighbour if that is lower, since a column may hold that number for it."""
    return min(bound, float(rounded_to("float32", bound))) if float(f"{bound:.6g}") == bound else bound


def _with_gaps(
    effect: Slope | Bends | Steps, rows: Backend, blank: float, of_numbers: Callable[[Values], Values]
) -> Values:
    """A number's effect on every row, whether it has a measurement, a code or a blank."""
    numbers = rows.number(effect.column, lenient=True)
    effects = rows.fill(of_numbers(without_codes(rows, numbers, effect.codes)), blank)
    for code, own in effect.codes.items():
        if own != blank:
            effects = effects + rows.fill(is_code(rows, numbers, [code]) * (own - blank), 0)
    return effects


def is_code(rows: Backend, numbers: Values, codes: Iterable[float]) -> Values:
    """1 where a number is one of the codes, also as a float32 column would hold it, and else 0."""
    stored = sorted({each for code in codes for each in (code, float(rounded_to("float32", code)))})
    first, *others = (rows.reaches(numbers, each) * rows.reaches(numbers, each, from_below=False) for each in stored)
    return sum(others, first)


def without_codes(rows: Backend, numbers: Values, codes: Collection[float]) -> Values:
    """The numbers, with null for any of the codes for a missing value."""
    return rows.kept(rows.divide(numbers, 1 - is_code(rows, numbers, codes))) if codes else numbers


def measurements(feature: "Effect", rows: Backend) -> Values:
    """A numeric feature's values, with null for a blank or a code."""
    assert not isinstance(feature, Category)
    return without_codes(rows, rows.number(feature.column, lenient=feature.blank is not None), feature.codes)


def pieces_of(knots: Sequence[float], heights: Sequence[float]) -> list[tuple[float, float, float]]:
    ends = zip(pairwise(knots), pairwise(heights), strict=True)
    return [(low, high, (after - before) / (high - low)) for (low, high), (before, after) in ends]


def interpolated(rows: Backend, values: Values, knots: Sequence[float], heights: Sequence[float]) -> Values:
    """Straight lines between the heights, level beyond the first knot and the last."""
    rises = ((rows.clip(values, low, high) - low) * slope for low, high, slope in pieces_of(knots, heights))
    return rows.total(heights[0], rises)


def check_knots(knots: Sequence[float], heights: Sequence[float]) -> None:
    if not 2 <= len(knots) == len(heights) or any(low >= high for low, high in pairwise(knots)):
        raise ValueError("a curve needs two or more rising knots, and an effect for each")


class Category(Stored, frozen=True, tag="category"):
    """A category's effect as a table. `other` is for the levels that it does not list: the rare and the unseen."""

    column: str
    levels: dict[str, float]
    blank: float | None = None
    other: float | None = None

    BLANK: ClassVar[float] = 1
    UNLISTED: ClassVar[float] = 2

    @property
    def numbers(self) -> list[float]:
        """Every effect that a row can have."""
        return [*self.levels.values(), *(each for each in (self.blank, self.other) if each is not None)]

    def gaps(self) -> "Category":
        """The table that gives 0 for a listed level, and otherwise BLANK or UNLISTED."""
        return Category(self.column, dict.fromkeys(self.levels, 0.0), self.BLANK, self.UNLISTED)

    def on(self, rows: Backend) -> Values:
        return rows.look_up(self)

    def levels_of(self, values: Iterable[object]) -> list[str | None]:
        """Each value's level: "" for a blank, and None for one that is not listed."""
        levels = Levels(self.levels)
        return [levels.find(value) or ("" if level_key(value) in MISSING_SPELLINGS else None) for value in values]

    def effects_of(self, values: Iterable[object]) -> list[float | None]:
        effects: dict[str | None, float | None] = {"": self.blank, None: self.other}
        effects.update(self.levels.items())
        return [effects[level] for level in self.levels_of(values)]


Effect: TypeAlias = Slope | Bends | Steps | Category
