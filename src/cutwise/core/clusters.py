"""Rows that belong together, as a customer's months or a patient's visits do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from cutwise.core.arrays import Bools, Floats, Ints
from cutwise.core.columns import MISSING_SPELLINGS, Categories
from cutwise.core.labels import plain

if TYPE_CHECKING:
    from cutwise.core.sample import Sample

MOST_ROWS = 500_000
FEWEST_SUBJECTS = 5_000
FEWEST_BESIDE_PLACEHOLDERS = 20
MOST_PLACEHOLDERS = 3
PLACEHOLDER_TIMES = 10


def name_codes(column: Categories) -> Ints:
    """A number for each row's name, in an order that the names fix, or -1 for a row without a name."""
    if set(map(type, column.values)) == {int} and 0 <= min(column.values) <= max(column.values) < 2**63:
        return np.argsort(np.argsort(np.array(column.values)))[column.codes]
    names = [
        value.strip() if type(value) is str else "" if value is None else str(plain(value)) for value in column.values
    ]
    ordered = sorted(sorted({name for name in names if name.casefold() not in MISSING_SPELLINGS}), key=len)
    number = {name: place for place, name in enumerate(ordered)}
    return np.array([number.get(name, -1) for name in names], np.int64)[column.codes]


def placeholders(column: Categories) -> list[Any]:
    """The values, such as "guest", that have many times more rows than any of the many other subjects."""
    sizes = np.bincount(column.codes, minlength=len(column.values))
    if len(sizes) < FEWEST_BESIDE_PLACEHOLDERS:
        return []
    largest = [at for at in np.argsort(-sizes)[: MOST_PLACEHOLDERS + 2] if column.values[at] is not None]
    drops = np.flatnonzero(sizes[largest[:-1]] >= PLACEHOLDER_TIMES * np.maximum(sizes[largest[1:]], 2))
    return [column.values[at] for at in largest[: drops.max(initial=-1) + 1]]


def subject_codes(columns: Sequence[Categories]) -> Ints:
    """A number for each row's subject, whom these columns name together.

    A row that lacks a name, or has a placeholder for one, is its own subject.
    """
    finest = max(columns, key=lambda column: len(column.values))
    codes = name_codes(finest)
    is_nameless = codes < 0
    for placeholder in placeholders(finest):
        is_nameless |= finest.codes == finest.values.index(placeholder)
    for column in (each for each in columns if each is not finest):
        codes = np.unique(codes * (len(column.values) + 1) + name_codes(column), return_inverse=True)[1]
    codes[is_nameless] = codes.max(initial=0) + 1 + np.arange(np.count_nonzero(is_nameless))
    return codes


def stride(rows: int, subjects: int) -> int:
    """Every so many subjects are enough to tell how alike one's rows are."""
    return max(min(rows // MOST_ROWS, subjects // FEWEST_SUBJECTS), 1)


@dataclass(frozen=True, eq=False)
class Clusters:
    """The rows of all `count` subjects, or of an even sample of them that is a `share` of the whole.

    Each row has its subject's number in `codes`, its signed score, its mass, and the sum of its squared weights.
    """

    count: int
    share: float
    codes: Ints
    scores: Floats
    is_positive: Bools
    masses: Floats
    squares: Floats

    @classmethod
    def of(cls, sample: "Sample") -> "Clusters | None":
        """None if no subject has a second row, as the rows are then independent."""
        if sample.subjects is None:
            return None
        codes = (np.cumsum(np.bincount(sample.subjects) > 0) - 1)[sample.subjects]
        count = int(codes.max(initial=-1)) + 1
        if count == len(codes):
            return None
        # Numbered by their rows and not by their names, renamed subjects fall into the same random halves.
        highest = np.full(count, -np.inf)
        np.maximum.at(highest, codes, sample.scores.astype(np.float64, copy=False))
        keys = np.bincount(codes, sample.is_positive), np.bincount(codes), highest
        codes = np.argsort(np.lexsort(keys))[codes]
        step = stride(len(codes), count)
        is_taken = codes % step == 0
        rows = np.flatnonzero(is_taken & (True if sample.weights is None else sample.weights > 0))
        counts = np.ones(len(rows)) if sample.counts is None else sample.counts[rows]
        weights = 1.0 if sample.weights is None else sample.weights[rows]
        scores = sample.subject.sign * sample.scores[rows].astype(np.float64)
        masses, share = counts * weights, np.count_nonzero(is_taken) / len(codes)
        return cls(count, share, codes[rows] // step, scores, sample.is_positive[rows], masses, masses * weights)

    def cells(self, signed_cutoff: float) -> Ints:
        """Each row's cell of the confusion matrix: 0 to 3 for tp, fp, fn and tn."""
        return np.asarray(2 * (self.scores < signed_cutoff) + ~self.is_positive)

    def totals(self, values: Floats | Bools) -> Floats:
        """Each subject's sum of a value, each row counting its mass."""
        return np.bincount(self.codes, self.masses * values)
