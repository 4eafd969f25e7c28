"""Cut-offs as people write them: the shortest decimal in a gap, and grids of exact decimals."""

import math
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np

from cutwise.core.arrays import Bools, Floats, Ints
from cutwise.core.errors import CutwiseError
from cutwise.core.widths import rounded_to

FEW_GAPS = 200
MOST_GRID_VALUES = 1_000_000

# NumPy's own powers differ in the last bit between processors. A negative exponent counts from the end.
_TEN_TO_THE = np.array([float(f"1e{exponent}") for exponent in (*range(310), *range(-310, 0))])


def shortest_between(below: Floats, above: Floats) -> Floats:
    """The shortest decimal x with below < x <= above, nearest the middle of the gap.

    >>> shortest_between(np.array([0.41231, 0.1, 1.0]), np.array([0.41238, 0.7, 2.0])).tolist()
    [0.41234, 0.4, 2.0]
    """
    found = above.copy()
    pending = np.arange(len(above))
    with np.errstate(all="ignore"):
        # A power of ten wider than the gap has at most one multiple in it, which no decimal there is shorter than.
        widest = np.floor(np.log10(np.fmin(above - below + 1e-300, 1e300))).astype(np.int64) + 1
        # Each power is tried with the nearest multiple, then the next. A few gaps try them all at once.
        for attempts in np.arange(8).reshape(1 if len(above) < FEW_GAPS else 8, -1, 1):
            low, high, exponent = below[pending], above[pending], widest[pending] - attempts // 2
            middle = (low / 2 + high / 2) / _TEN_TO_THE[exponent]
            digits = np.rint(middle)
            candidates = _decimal(digits + attempts % 2 * np.where(digits > middle, -1, 1), exponent)
            fits = _separates(candidates, low, high)
            done = fits.any(axis=0)
            found[pending[done]] = candidates[fits.argmax(axis=0)[done], done]
            pending = pending[~done]
    return found + 0.0


def _decimal(digits: Floats, exponent: Ints) -> Floats:
    """The double that typing digits x 10**exponent gives. Powers of ten are exact only up to 1e22."""
    power = _TEN_TO_THE[np.abs(exponent)]
    values: Floats = np.where(exponent < 0, digits / power, digits * power)
    for index in np.flatnonzero((np.abs(exponent) > 22) & np.isfinite(digits)):
        values.flat[index] = float(f"{digits.flat[index]:.0f}e{exponent.flat[index]}")
    return values


def _separates(cutoff: Floats, below: Floats, above: Floats) -> Bools:
    """Whether each cut-off lies in its gap, also once rounded to any width that the scores may have come in."""
    fits: Bools = (below < cutoff) & (cutoff <= above)
    for width in ("float32", "float16", "bfloat16"):
        stored = (rounded_to(width, below) == below) & (rounded_to(width, above) == above)
        if stored.any():
            fits &= ~stored | (rounded_to(width, cutoff) > below)
        elif width == "float32":  # The narrower ones are all float32 values too.
            break
    return fits


def round_step(low: float, high: float) -> float:
    """1, 2 or 5 times a power of ten, such that about ten steps span the range."""
    tenth = Decimal(high / 10 - low / 10 or abs(high) or 1)
    return next(
        float(step)
        for lead in (1, 2, 5, 10)
        if (step := Decimal(lead).scaleb(tenth.adjusted())) >= tenth * Decimal("0.8")
    )


def grid(low: float, high: float, step: float) -> Floats:
    """The multiples of `step` that span the range.

    >>> grid(0.05, 0.3, 0.1).tolist()
    [0.0, 0.1, 0.2, 0.3]
    """
    if not 0 < step < math.inf:
        raise CutwiseError(f"The step must be a number above 0, not {step}.")
    unit = Fraction(str(step))
    first, last = math.floor(Fraction(str(low)) / unit), math.ceil(Fraction(str(high)) / unit)
    if last - first > MOST_GRID_VALUES:
        raise CutwiseError(
            f"A step of {step} from {low:g} to {high:g} makes more than {MOST_GRID_VALUES:,} cut-offs. "
            "Take a larger step, or every distinct score."
        )
    multiples = (count * unit for count in range(first, last + 1))
    return np.array([float(each) for each in multiples if abs(each) <= sys.float_info.max])


def rounded(coefficient: float) -> float:
    """Twelve digits. In full, a level's log odds can match a round cut-off's to the last bit, and fall either side."""
    return float(f"{coefficient:.12g}") + 0.0
