"""Names for the kinds of array that pass between modules."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# NumPy's stubs lose the kind of number in most arithmetic, so Floats and Ints speak to the reader alone.
Array: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[Any]
