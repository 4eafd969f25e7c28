"""Names for the kinds of array that pass between modules, and a sample of a long one."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# NumPy's stubs lose the kind of number in most arithmetic, so Floats and Ints speak to the reader alone.
Array: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[Any]

MOST_SUMMARISED = 100_000


def thinned(values: Array) -> Array:
    """Evenly spaced values, enough to tell their quantiles: all of them, up to 200,000."""
    return values[:: max(len(values) // MOST_SUMMARISED, 1)]


def joined(parts: Sequence[Array]) -> Array:
    """The arrays end to end. A single one is not copied."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
