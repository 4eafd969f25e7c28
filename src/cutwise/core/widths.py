"""The floating-point types that scores are stored in, and what a decimal becomes in each."""

from typing import Any, Literal, TypeAlias

import numpy as np

from cutwise.core.arrays import Array, Floats

Width: TypeAlias = Literal["float64", "float32", "float16", "bfloat16"]

_BY_TYPE: dict[type, Width] = {np.float32: "float32", np.float16: "float16"}


def width_of(values: Array) -> Width:
    """The width of an array's values. Whatever is not a narrow float is compared as float64."""
    return _BY_TYPE.get(values.dtype.type, "float64")


def rounded_to(width: Width, values: Any) -> Floats:
    """Numbers rounded to the nearest of a width, as float64. Those beyond its range become infinite.

    A score is compared with the cut-off rounded to the score's width, so that a row stored as 0.53 is at 0.53.

    >>> float(rounded_to("float32", 0.53)), float(rounded_to("bfloat16", 0.53))
    (0.5299999713897705, 0.53125)
    """
    doubles = np.asarray(values, np.float64)
    if width == "float64":
        return doubles
    with np.errstate(over="ignore"):
        if width != "bfloat16":
            return doubles.astype(width).astype(np.float64)
        # NumPy lacks this type. It is the upper half of a float32, and ties go to the even one.
        bits = doubles.astype(np.float32).view(np.uint32)
        upper_half = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16 << 16
        return np.asarray(upper_half.view(np.float32), np.float64)


def as_decimal(width: Width, score: float) -> float:
    """The shortest decimal that is stored as this score.

    >>> as_decimal("float32", 0.5299999713897705)
    0.53
    """
    decimals = np.array([float(f"{score:.{digits}g}") for digits in range(1, 18)])
    return float(decimals[np.argmax(rounded_to(width, decimals) == score)])
