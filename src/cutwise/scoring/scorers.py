"""The ways to score a row: read a column, or work out a model.

A scorer's `measure` is the number that is compared with a threshold: the score itself, or a model's log odds.
"""

import math
from collections.abc import Sequence
from typing import ClassVar, Literal, TypeAlias

from msgspec.structs import replace

from cutwise.core.columns import has_column
from cutwise.core.decimals import rounded
from cutwise.scoring.backend import Backend, Values
from cutwise.scoring.effects import Category, Effect, Slope, Steps, least_stored, measurements
from cutwise.scoring.stored import Stored


class ScoreColumn(Stored, frozen=True, tag="column", omit_defaults=True):
    """Scores that the table already has. If they are words, the `levels` stand for 1, 2, 3 and so on.

    A row that has one of the `codes` for a missing value has no score.
    """

    column: str
    operator: Literal[">=", "<="]
    levels: tuple[str, ...] = ()
    codes: tuple[float, ...] = ()

    adds_scores: ClassVar[bool] = False

    @property
    def features(self) -> tuple[Effect, ...]:
        ranks = {level: float(rank) for rank, level in enumerate(self.levels, 1)}
        return (Category(self.column, ranks) if ranks else Slope(self.column, 1, None, dict.fromkeys(self.codes, 0.0)),)

    @property
    def inputs(self) -> list[str]:
        return [self.column]

    @property
    def stored_in(self) -> str:
        """The column whose own numbers are the measure, if there is one."""
        return "" if self.levels else self.column

    def with_missing(self, codes: tuple[float, ...]) -> "ScoreColumn":
        return replace(self, codes=(*self.codes, *codes))

    def measure(self, rows: Backend) -> Values:
        return self.features[0].on(rows) if self.levels else measurements(self.features[0], rows)

    def scores(self, rows: Backend, measure: Values) -> Values:
        return measure

    def passes(self, rows: Backend, measure: Values, cutoff: float) -> Values:
        return rows.reaches(measure, cutoff, from_below=self.operator == ">=", stored_in=self.stored_in)

    def threshold(self, cutoff: float) -> float:
        """The measure at a cut-off. A short one reaches to its float32 neighbour, which a column may hold for it."""
        return least_stored(cutoff) if self.operator == ">=" else -least_stored(-cutoff) + 0.0


class Model(Stored, frozen=True, tag="model"):
    """A logistic model. Its probabilities are written to `column`."""

    column: str
    intercept: float
    features: tuple[Effect, ...]

    adds_scores: ClassVar[bool] = True
    operator: ClassVar[Literal[">="]] = ">="
    levels: ClassVar[tuple[str, ...]] = ()
    stored_in: ClassVar[str] = ""

    @property
    def inputs(self) -> list[str]:
        return [feature.column for feature in self.features]

    def with_missing(self, codes: tuple[float, ...]) -> "Model":
        """The same model, in which each of these codes has a blank's effect unless it has its own."""
        return replace(self, features=tuple(_coded(each, codes) for each in self.features))

    def log_odds(self, measure: Values) -> Values:
        return measure

    def shifted(self, change: float) -> tuple["Model", float]:
        """The model with this much added to every row's log odds, and what that adds to its measure."""
        intercept = rounded(self.intercept + change)
        return replace(self, intercept=intercept), intercept - self.intercept

    def measure(self, rows: Backend) -> Values:
        return rows.total(self.intercept, (feature.on(rows) for feature in self.features))

    def scores(self, rows: Backend, measure: Values) -> Values:
        return rows.logistic(measure)

    def passes(self, rows: Backend, measure: Values, cutoff: float) -> Values:
        return rows.reaches(measure, self.threshold(cutoff))

    def threshold(self, cutoff: float) -> float:
        return log_odds(cutoff) if 0 < cutoff < 1 else -math.inf if cutoff <= 0 else math.inf


def _coded(effect: Effect, codes: tuple[float, ...]) -> Effect:
    if isinstance(effect, Category) or effect.blank is None:
        return effect
    return replace(effect, codes=dict.fromkeys(codes, effect.blank) | effect.codes)


class _ScoredAsMeasured(Stored, frozen=True):
    """A model whose measure is the score that it writes."""

    adds_scores: ClassVar[bool] = True
    levels: ClassVar[tuple[str, ...]] = ()
    stored_in: ClassVar[str] = ""

    def scores(self, rows: Backend, measure: Values) -> Values:
        return measure

    def passes(self, rows: Backend, measure: Values, cutoff: float) -> Values:
        return rows.reaches(measure, cutoff, from_below=self.operator == ">=")  # type: ignore[attr-defined]

    def threshold(self, cutoff: float) -> float:
        return cutoff


class Card(_ScoredAsMeasured, frozen=True, tag="card"):
    """A scorecard: a `base` plus whole points for each feature. The total is written to `column`.

    The log odds of a total are the `intercept` plus the `slope` times the total. On a lenders' scale the `operator` is
    "<=", because low totals are the risky ones.
    """

    column: str
    base: int
    features: tuple[Steps | Category, ...]
    intercept: float
    slope: float
    operator: Literal[">=", "<="] = ">="

    @property
    def inputs(self) -> list[str]:
        return [feature.column for feature in self.features]

    @property
    def bounds(self) -> tuple[int, int]:
        """The lowest and the highest total that a row can have."""
        low, high = (self.base + int(sum(end(each.numbers) for each in self.features)) for end in (min, max))
        return low, high

    def with_missing(self, codes: tuple[float, ...]) -> "Card":
        return replace(self, features=tuple(_coded(each, codes) for each in self.features))

    def log_odds(self, measure: Values) -> Values:
        return measure * self.slope + self.intercept

    def shifted(self, change: float) -> tuple["Card", float]:
        """As for a `Model`. A lenders' scale fixes the odds of each total, so there the base moves instead."""
        if self.operator == ">=":
            return replace(self, intercept=rounded(self.intercept + change)), 0
        return replace(self, base=self.base + round(change / self.slope)), round(change / self.slope)

    def measure(self, rows: Backend) -> Values:
        return rows.total(float(self.base), (feature.on(rows) for feature in self.features))


class UpliftModel(_ScoredAsMeasured, frozen=True, tag="uplift"):
    """An action's effect: the probability if `treated` less that if `untreated`. It is written to `column`.

    The `operator` is "<=" where the action is meant to prevent the outcome, so that the lowest effects come first.
    """

    column: str
    untreated: Model
    treated: Model
    operator: Literal[">=", "<="] = ">="

    def __post_init__(self) -> None:
        if self.treated.inputs != self.untreated.inputs:
            raise ValueError("the two models have other features")

    @property
    def features(self) -> tuple[Effect, ...]:
        return self.untreated.features

    @property
    def inputs(self) -> list[str]:
        return self.untreated.inputs

    def with_missing(self, codes: tuple[float, ...]) -> "UpliftModel":
        return replace(self, untreated=self.untreated.with_missing(codes), treated=self.treated.with_missing(codes))

    def measure(self, rows: Backend) -> Values:
        # PostgreSQL fails where an exponential is too large or too small for a float.
        log_odds = (rows.clip(rows.kept(each.measure(rows)), -700, 700) for each in (self.treated, self.untreated))
        treated, untreated = map(rows.logistic, log_odds)
        return treated - untreated


Scorer: TypeAlias = ScoreColumn | Model | Card | UpliftModel


def free_name(name: str, names: Sequence[str]) -> str:
    """A name for a model's probabilities that is not among a table's own."""
    while has_column(names, name):
        name = f"model_{name}"
    return name


def log_odds(probability: float) -> float:
    return math.log(probability) - math.log1p(-probability)
