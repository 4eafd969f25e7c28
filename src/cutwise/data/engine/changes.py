"""Notice a lazy frame whose rows change between passes, from totals that each pass brings back anyway."""

from collections.abc import Sequence
from dataclasses import dataclass

import narwhals as nw
import numpy as np

from cutwise.core.arrays import Array, Floats
from cutwise.core.errors import CutwiseError

JITTER = 1e-7
"""The share by which floats may differ between passes, as an engine adds them up in no fixed order."""
LARGEST_IN_CHECKSUM = 1e100
"""Scores are clipped to this in a checksum, so that it cannot overflow."""


def clipped(score: nw.Expr) -> nw.Expr:
    """A score as it enters a checksum."""
    return score.clip(-LARGEST_IN_CHECKSUM, LARGEST_IN_CHECKSUM)


def checksum() -> nw.Expr:
    """A row's part in the checksum. A positive's score counts twice, so that labels cannot swap unnoticed."""
    positives, negatives = (nw.col(name).cast(nw.Float64) for name in ("positives", "negatives"))
    return clipped(nw.col("score")) * (2.0 * positives + negatives)


@dataclass(frozen=True, eq=False)
class Totals:
    """What one pass found in each of some groups of rows.

    `classes` has a row for the positives and one for the negatives. `scales` bounds the terms of each checksum,
    whose rounding error does not shrink when they cancel.
    """

    classes: Array
    checksums: Floats
    scales: Floats | float = 0.0

    @classmethod
    def of(cls, classes: Array, checksums: Floats, magnitudes: Floats) -> "Totals":
        """The totals of groups whose scores are no further from zero than `magnitudes`."""
        return cls(classes, checksums, np.minimum(magnitudes, LARGEST_IN_CHECKSUM) * classes.sum(axis=0))

    @classmethod
    def of_rows(cls, scores: Floats, positives: Array, negatives: Array) -> "Totals":
        """The totals of one group of rows in memory."""
        largest = max(scores.max(initial=0), -scores.min(initial=0))
        scores = np.clip(scores, -LARGEST_IN_CHECKSUM, LARGEST_IN_CHECKSUM) if largest > LARGEST_IN_CHECKSUM else scores
        checksum = 2 * np.einsum("i,i", scores, positives) + np.einsum("i,i", scores, negatives)
        return cls.of(np.array([[positives.sum()], [negatives.sum()]]), np.array([checksum]), np.array([largest]))

    @classmethod
    def joined(cls, parts: Sequence["Totals"]) -> "Totals":
        """The groups of them all."""
        parts = [cls(np.zeros((2, 1), np.int64), np.zeros(1), np.zeros(1)), *parts]
        return cls(
            *(np.concatenate(each, axis=-1) for each in zip(*(vars(part).values() for part in parts), strict=True))
        )

    @property
    def overall(self) -> "Totals":
        """All the groups as one."""
        return self.in_runs([0], [len(self.checksums)])

    def in_runs(self, starts: Sequence[int], ends: Sequence[int]) -> "Totals":
        """Each run of neighbouring groups as one."""

        def summed(values: Array) -> Array:
            return np.stack([values[..., start:end].sum(axis=-1) for start, end in zip(starts, ends, strict=True)], -1)

        scales = np.broadcast_to(self.scales, self.checksums.shape)
        return Totals(summed(self.classes), summed(self.checksums), summed(scales))

    def require_same(self, other: "Totals") -> None:
        """Refuse another pass's totals unless they are these: whole numbers exactly, and floats but for rounding."""
        rounding = JITTER if self.classes.dtype.kind == "f" else 0
        if not (
            self.classes.shape == other.classes.shape
            and (np.abs(self.classes - other.classes) <= rounding * self.classes).all()
            and (np.abs(self.checksums - other.checksums) <= JITTER * self.scales + 1e-300).all()
        ):
            raise changed_between_passes()


def changed_between_passes() -> CutwiseError:
    return CutwiseError(
        "The lazy frame gave other rows when it was read again, as it does with a random sample, random() or "
        "a table that is being written. Store its rows first: in a table, a Parquet file or the engine's cache."
    )
