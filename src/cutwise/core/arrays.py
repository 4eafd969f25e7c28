"""Names for the kinds of array that pass between modules, and a sample of a long one."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextvars import copy_context
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

# NumPy's stubs lose the kind of number in most arithmetic, so Floats and Ints speak to the reader alone.
Array: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[Any]

Result = TypeVar("Result")

FEWEST_SHARED = 150_000
MOST_SUMMARISED = 100_000


def thinned(values: Array) -> Array:
    """Evenly spaced values, enough to tell their quantiles: all of them, up to 200,000."""
    return values[:: max(len(values) // MOST_SUMMARISED, 1)]


def joined(parts: Sequence[Array]) -> Array:
    """The arrays end to end. A single one is not copied."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def side_by_side(work: Callable[[Any], Result], items: Iterable[Any], rows: int) -> list[Result]:
    """The result for each item, on several threads if the work is on so many `rows` that it is worth it."""
    if rows < FEWEST_SHARED:
        return list(map(work, items))
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as workers:
        coming = [workers.submit(copy_context().run, work, item) for item in items]
        return [each.result() for each in coming]
