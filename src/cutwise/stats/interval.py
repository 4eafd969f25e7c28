"""An estimate with its interval, and the few pieces that most intervals are made of."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from cutwise.core.errors import CutwiseError
from cutwise.core.metrics import Number
from cutwise.core.wording.methods import Method

NORMAL = NormalDist()


@dataclass(frozen=True)
class Interval:
    """A value, the range in which the population's lies, and the method that says so."""

    value: float
    low: float
    high: float
    method: Method


def check_probability(name: str, value: float) -> None:
    if not 0 < value < 1:
        raise CutwiseError(f"The {name} must lie between 0 and 1, as 0.95 does, not {value}.")


def z_for(level: float) -> float:
    """How many standard errors a two-sided interval reaches."""
    check_probability("level", level)
    return NORMAL.inv_cdf((1 + level) / 2)


def wilson(share: Number, size: Number, z: Number) -> tuple[Number, Number]:
    """Wilson's score interval for a share of `size` rows."""

    def lower(share: Number) -> Number:
        reach = z * np.sqrt(np.maximum(share * (1 - share), 0) / size + (z / size) ** 2 / 4)
        return share**2 / np.maximum(share + z**2 / size / 2 + reach, 1e-300)

    return np.minimum(lower(share), share), np.maximum(1 - lower(1 - share), share)


def bisected(is_inside: Callable[[float], bool], inside: float, outside: float) -> float:
    """Where a condition stops holding, by bisection."""
    for _ in range(60):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if is_inside(middle) else (inside, middle)
    return inside
