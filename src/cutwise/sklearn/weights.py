"""Telling sampling weights, which describe the population, from class weights, which only steer a fit."""

from typing import Any

import numpy as np

from cutwise.core.arrays import Bools, Floats
from cutwise.core.errors import CutwiseError


def as_weights(sample_weight: Any, rows: int) -> Floats | None:
    """`sample_weight` as an array, checked."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape != (rows,):
        raise CutwiseError(f"sample_weight needs a number for each of {rows:,} rows, not the shape {weights.shape}.")
    if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise CutwiseError("sample_weight must be finite and not negative, and cannot be zero for all rows.")
    return weights


def curve_weights(weights: Floats | None, is_positive: Bools, weigh_curve: bool | None) -> Floats | None:
    """What each row counts for on the curve; None if every row counts once."""
    if weigh_curve not in (None, True, False):
        raise CutwiseError(f"weigh_curve is True, False or None, not {weigh_curve!r}.")
    if weights is None:
        return None
    if weigh_curve is None:
        used = weights > 0
        if _are_class_weights(weights[used], is_positive[used]):
            weights = used.astype(np.float64)
    elif not weigh_curve:
        return None
    return None if (weights == 1).all() else weights


def _are_class_weights(weights: Floats, is_positive: Bools) -> bool:
    """Whether there is one weight for each class, for a purpose other than to undo the undersampling of negatives."""
    if len(np.unique(weights)) != 2 or any(len(np.unique(weights[rows])) != 1 for rows in (is_positive, ~is_positive)):
        return False
    # Nobody balances classes by making the positives rarer than either class is.
    share = is_positive.mean()
    return bool(np.average(is_positive, weights=weights) >= min(share, 1 - share))
