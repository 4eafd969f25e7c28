"""Rows that belong together, as a customer's months or a patient's visits do."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cutwise.core.arrays import Bools, Floats, Ints
from cutwise.core.columns import MISSING_SPELLINGS, Categories
from cutwise.core.labels import plain

if TYPE_CHECKING:
    from cutwise.core.sample import Sample

MOST_ROWS = 500_000
FEWEST_SUBJECTS = 5_000


def subject_codes(column: Categories) -> Ints:
    """A number for each row's subject, in an order that the names fix. A row without a name is its own subject."""
    if set(map(type, column.values)) == {int} and 0 <= min(column.values) <= max(column.values) < 2**63:
        return np.argsort(np.argsort(np.array(column.values)))[column.codes]
    names = [
        value.strip() if type(value) is str else "" if value is None else str(plain(value)) for value in column.values
    ]
    ordered = sorted(sorted({name for name in names if name.casefold() not in MISSING_SPELLINGS}), key=len)
    number = {name: place for place, name in enumerate(ordered)}
    codes = np.array([number.get(name, -1) for name in names], np.int64)[column.codes]
    nameless = np.flatnonzero(codes < 0)
    codes[nameless] = len(ordered) + np.arange(len(nameless))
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
        step = stride(len(codes), count)
        rows = np.flatnonzero(codes % step == 0)
        counts = np.ones(len(rows)) if sample.counts is None else sample.counts[rows]
        weights = 1.0 if sample.weights is None else sample.weights[rows]
        scores = sample.subject.sign * sample.scores[rows].astype(np.float64)
        masses, share = counts * weights, len(rows) / len(codes)
        return cls(count, share, codes[rows] // step, scores, sample.is_positive[rows], masses, masses * weights)

    def cells(self, signed_cutoff: float) -> Ints:
        """Each row's cell of the confusion matrix: 0 to 3 for tp, fp, fn and tn."""
        return np.asarray(2 * (self.scores < signed_cutoff) + ~self.is_positive)

    def totals(self, values: Floats | Bools) -> Floats:
        """Each subject's sum of a value, each row counting its mass."""
        return np.bincount(self.codes, self.masses * values)
