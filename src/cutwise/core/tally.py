"""The tally: scores from the highest down, with running totals of the positives and negatives."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cutwise.core.arrays import Array, Bools, Floats, Ints
from cutwise.core.decimals import shortest_between
from cutwise.core.metrics import Confusion, Number

BLOCK = 1 << 15
"""Long arrays are worked through in blocks of this many values, which stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Tally:
    """Steps of scores, signed so that high means positive. Split i flags the first i steps.

    A step runs from `high` down to `low`. In a full tally each holds one score; in an outline some are wide.
    `sums` has a column for each split: tp and fp, then for weighted rows the same sums of squared weights.
    To save memory a full tally may hold them as int32; outlines and confusion matrices never do. With follow-up
    times, `people` has the running number of rows, which includes those whose outcome is unknown.
    """

    high: Floats
    low: Floats
    sums: Array
    people: Floats | None = None

    @classmethod
    def of_steps(cls, high: Floats, low: Floats, steps: Array, people: Floats | None = None) -> "Tally":
        """The tally whose steps hold these amounts, with a row for each of its sums."""
        sums = np.zeros((len(steps), len(high) + 1), steps.dtype)
        np.cumsum(steps, axis=1, out=sums[:, 1:])
        return cls(high, low, sums, None if people is None else np.append(0, np.cumsum(people)))

    def __len__(self) -> int:
        return len(self.high)

    @property
    def tp(self) -> Array:
        return self.sums[0, :]

    @property
    def fp(self) -> Array:
        return self.sums[1, :]

    @property
    def positives(self) -> Number:
        return self.tp[-1].item()

    @property
    def negatives(self) -> Number:
        return self.fp[-1].item()

    @property
    def steps(self) -> Array:
        """What each step adds to each of the sums."""
        return np.diff(self.sums)

    @property
    def weighted(self) -> bool:
        """Whether the rows have sampling weights."""
        return len(self.sums) == 4

    @property
    def squares(self) -> Array:
        """The running sums of squared weights, which without weights are tp and fp themselves."""
        return self.sums[-2:]

    @property
    def effective_sizes(self) -> tuple[float, float]:
        """How many unweighted positives and negatives would be as informative (Kish)."""
        totals = zip(self.sums[:2, -1].tolist(), self.squares[:, -1].tolist(), strict=True)
        positives, negatives = (total * total / squares if total else 0.0 for total, squares in totals)
        return positives, negatives

    @property
    def wide(self) -> Bools:
        """Which steps hold more than one score."""
        wide: Bools = self.high != self.low
        return wide

    def confusion(self, splits: Any = slice(None), prevalence: float | None = None) -> Confusion:
        """The confusion matrix at each of these splits."""
        tp, fp = self._widened(splits)[:2]
        at = Confusion(tp, fp, self.positives - tp, self.negatives - fp, prevalence)
        return at if self.people is None else at.of_people(self.people[splits], self.people[-1])

    def _widened(self, splits: Any) -> Array:
        return self.sums[:, splits].astype(np.promote_types(self.sums.dtype, np.int64), copy=False)

    def splits(self, cutoffs: Number) -> Ints:
        """How many whole steps each signed cut-off flags."""
        if np.size(cutoffs) * 1000 > len(self):
            return np.asarray(len(self) - np.searchsorted(self.low[::-1], cutoffs))
        # NumPy would copy the whole reversed array to look up these few.
        found = [bisect_right(self.low, -cutoff, key=np.negative) for cutoff in np.ravel(cutoffs)]
        return np.array(found, np.int64).reshape(np.shape(cutoffs))

    def steps_of(self, scores: Floats) -> Ints:
        """The step that each of some signed scores lies in."""
        order, steps = np.argsort(-scores), np.empty(len(scores), np.int64)
        steps[order] = np.searchsorted(-self.low, -scores[order])  # In order, the search stays in the cache.
        return np.minimum(steps, len(self) - 1)

    def cutoffs(self, splits: Ints) -> Floats:
        """The shortest signed cut-off for each split; infinity flags nobody."""
        flags_some = np.maximum(splits, 1)
        cutoffs = shortest_between(*self.gaps(flags_some))
        return np.where(splits == 0, np.inf, cutoffs)

    def gaps(self, splits: Ints) -> tuple[Floats, Floats]:
        """The scores on either side of each split. Beyond the ends, a gap is as wide as its neighbour."""
        with np.errstate(over="ignore"):
            top, bottom = (self.low[0] - self.high[1], self.low[-2] - self.high[-1]) if len(self) > 1 else (1.0, 1.0)
            below = np.where(splits < len(self), self.high[splits % len(self)], self.low[-1] - bottom)
            return below, np.where(splits > 0, self.low[splits - 1], self.high[0] + top)

    def keeping(self, splits: Ints) -> "Tally":
        """The outline that has only these splits and the two ends."""
        ordered = np.sort(np.concatenate([[0, len(self)], splits[(splits > 0) & (splits < len(self))]]))
        kept = ordered[np.append(True, ordered[1:] > ordered[:-1])]
        return Tally(
            self.high[kept[:-1]],
            self.low[kept[1:] - 1],
            self._widened(kept),
            None if self.people is None else self.people[kept],
        )

    def spread(self, count: int) -> Ints:
        """Every split if there are few, or else `count` spread evenly over each class."""
        if len(self) <= 2 * count:
            return np.arange(len(self) + 1)
        shares = np.linspace(0, 1, count)
        marks = [np.searchsorted(sums, (shares * sums[-1]).astype(sums.dtype)) for sums in self.sums[:2]]
        return np.concatenate([*marks, [1, len(self) - 1]])

    def around(self, split: int) -> "Tally":
        """An outline of under a thousand steps that is exact next to a split and coarsens away from it."""
        distances = np.geomspace(1, len(self), 200).astype(np.int64)
        return self.keeping(np.concatenate([self.spread(256), split - distances, [split], split + distances]))

    def blocks(self) -> Iterator[slice]:
        """Overlapping runs of splits, such that each step lies in exactly one."""
        return (slice(start, start + BLOCK + 1) for start in range(0, len(self), BLOCK))

    def auc(self) -> float:
        """The area under the curve, with each step taken as one score."""
        return float(min(self.wins() / (2 * self.positives * self.negatives), 1))

    def wins(self) -> float:
        """Twice the pairs in which the positive outranks the negative, ties counting half."""
        if self.sums.dtype == np.int32 and len(self) == self.positives + self.negatives:
            # With one row a step, tp summed over the negatives' steps counts the pairs won.
            return 2 * int(self.tp.sum(dtype=np.int64)) - int(self.positives) * (int(self.positives) + 1)
        dtype = np.int64 if 2 * self.positives * self.negatives < 2**63 and self.sums.dtype.kind == "i" else np.float64
        wins = 0
        for block in self.blocks():
            tp, fp = self.sums[:2, block]
            wins += np.einsum("i,i", tp[1:] + tp[:-1], fp[1:] - fp[:-1], dtype=dtype).item()
        return wins

    def average_precision(self) -> float:
        """The average precision, with each step taken as one score."""
        total = 0.0
        for block in self.blocks():
            tp, fp = self.sums[:2, block].astype(np.float64)
            total += np.einsum("i,i", tp[1:] - tp[:-1], tp[1:] / np.maximum(tp[1:] + fp[1:], 1e-300)).item()
        return float(min(total / self.positives, 1))
