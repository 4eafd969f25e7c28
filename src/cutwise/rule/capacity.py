"""Which rows get the places to be flagged or reviewed, when there are too few for all."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from numbers import Real

import numpy as np

from cutwise.core.arrays import Array, Floats, Ints
from cutwise.core.columns import NO_ROWS, Columns
from cutwise.core.errors import CutwiseError
from cutwise.core.wording.options import option
from cutwise.data.subjects import Clustering
from cutwise.rule.format import RuleFile
from cutwise.rule.policies import FLAG, REVIEW
from cutwise.scoring.backend import Backend, Values

GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Capacity:
    """So many `places` for a `decision`.

    Among equal scores the highest in `tie_break` come first; then a draw decides.
    """

    decision: float
    places: int
    tie_break: str | None
    may_flag_others: bool = False

    def priority(self, rule: RuleFile, rows: Backend, measure: Values) -> Values:
        policy = rule.policy
        return (policy.priority if self.decision == FLAG else policy.review_priority)(rule.scorer, rows, measure)

    def without_a_place(self, rule: RuleFile, rows: Backend, measure: Values) -> Values:
        """The next best decision for a row that gets no place."""
        if self.decision == FLAG:
            return rule.policy.reviews_without_flag(rule.scorer, rows, measure)
        return rule.policy.flags_without_review(rule.scorer, rows, measure) * float(self.may_flag_others)


@dataclass(frozen=True, kw_only=True)
class Options:
    """How a rule is applied: the arguments of `Rule.apply`."""

    capacity: int | None = None
    review_capacity: int | None = None
    tie_break: str | None = None
    rank: bool = False
    reasons: int | None = None
    holdout: float | None = None
    cluster: Clustering = None
    force: bool = False

    def __post_init__(self) -> None:
        if self.holdout is not None and not 0 < self.holdout < 1:
            raise CutwiseError(f"{option('holdout')} is a share between 0 and 1, such as 0.1, and not {self.holdout}.")
        if self.holdout is None and self.cluster is not None:
            raise CutwiseError(
                f"{option('cluster')} has no effect here without {option('holdout')}. Give both or neither."
            )

    def capacities(self, rule: RuleFile) -> list[Capacity]:
        """That of the flags comes first, as the rows that it leaves over may go to review."""
        given = {FLAG: self.capacity, REVIEW: self.review_capacity}
        places = {decision: each for decision, each in given.items() if each is not None}
        if REVIEW in places and not rule.policy.reviews:
            raise CutwiseError(f"This rule has no grey zone, so {option('review_capacity')} would have no effect.")
        if self.tie_break is not None and not (places or self.rank):
            raise CutwiseError(
                f"{option('tie_break')} has no effect without {option('capacity')} or {option('rank')}. Add one."
            )
        for each in places.values():
            if not (isinstance(each, Real) and each >= 0 and each % 1 == 0):
                raise CutwiseError(f"The capacity is a number of rows, 0 or more, not {each!r}.")
        return [Capacity(decision, int(each), self.tie_break, FLAG not in places) for decision, each in places.items()]


@dataclass(frozen=True)
class Filled:
    """A `capacity` with the number of rows that `wanted` a place, and any `tie` for the last places."""

    capacity: Capacity
    wanted: int
    tie: "Tie | None"


@dataclass(frozen=True)
class Tie:
    """So many `rows` have the same score and compete for fewer `places`. `drawn` of those places went by the draw."""

    rows: int
    places: int
    drawn: int


def wins_draw(positions: Values, rows: int, places: int) -> Values:
    """Which of the positions 0 to rows - 1 get a place. The rows are in order of their cells, not of the file.

    Stepping round them by a golden share of their number reaches each once, and spreads the winners evenly.
    """
    step = next(each for each in count(max(round(rows * GOLDEN), 1)) if math.gcd(each, rows) == 1)
    start = int(np.random.default_rng(rows).integers(rows))
    return (positions * step + start) % rows < places


@dataclass
class Contenders:
    """The `rows` so far that could yet get a place, with their priorities."""

    capacity: Capacity
    rows: Ints = field(default_factory=NO_ROWS.copy)
    priorities: Floats = field(default_factory=lambda: np.empty(0))

    def add(self, rows: Ints, priorities: Floats) -> None:
        self.rows, self.priorities = np.append(self.rows, rows), np.append(self.priorities, priorities)
        if len(self.rows) > self.capacity.places:
            kept = self.priorities >= _first_out(self.priorities, self.capacity.places)
            self.rows, self.priorities = self.rows[kept], self.priorities[kept]

    def winners(self, table: Columns) -> tuple[Ints, Tie | None]:
        """The rows of the table that get a place."""
        keys, name = [self.priorities], self.capacity.tie_break
        if name is not None:
            numbers = np.concatenate([part.numbers(name)[own] for part, _, own in table.spread(self.rows)])
            keys.append(np.nan_to_num(numbers, nan=-np.inf))
        rivals, places = np.arange(len(self.rows)), self.capacity.places
        if len(rivals) <= places:
            return self.rows, None
        chosen, tied = np.zeros(len(rivals), bool), []
        for key in keys:
            first_out = _first_out(key[rivals], places)
            ahead = rivals[key[rivals] > first_out]
            chosen[ahead] = True
            rivals, places = rivals[key[rivals] == first_out], places - len(ahead)
            tied.append((len(rivals), places))
        if places:
            ordered = rivals[_by_cells(table.take(self.rows[rivals]))]
            chosen[ordered[wins_draw(np.arange(len(ordered)), len(ordered), places)]] = True
        return self.rows[chosen], Tie(*tied[0], places) if tied[0][1] else None


def _first_out(keys: Floats, places: int) -> float:
    return float(np.partition(keys, -places - 1)[-places - 1])


def _by_cells(rows: Columns) -> Ints:
    """The rows in order of their first column, then their second, and so on for as long as any two are alike."""
    ranks = np.zeros(len(rows), np.int64)
    for key in _sort_keys(rows):
        own = np.unique(key, return_inverse=True)[1]
        distinct, ranks = np.unique(ranks * len(rows) + own, return_inverse=True)
        if len(distinct) == len(rows):
            break
    return np.argsort(ranks, kind="stable")


def _sort_keys(columns: Columns) -> Iterator[Array]:
    """Each column of plain values, with its blanks lowest. Text goes by length first, so digits sort as numbers."""
    for name in columns.names:
        try:
            if columns.numeric_share(name) == 1:
                yield np.nan_to_num(columns.numbers(name), nan=-np.inf)
                continue
        except CutwiseError:
            pass
        try:
            column = columns.categories(name)
        except CutwiseError:
            continue
        texts = ["" if column.values[code] is None else str(column.values[code]) for code in column.codes]
        yield np.array([len(text) for text in texts])
        yield np.array(texts, object)
