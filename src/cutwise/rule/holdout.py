"""Drawing a control group: the flagged rows that are held back from the action, so that its effect can be measured."""

import math
from collections.abc import Sequence
from contextlib import suppress
from hashlib import blake2b

import numpy as np

from cutwise.core.arrays import Array, Floats, Ints
from cutwise.core.columns import Categories, Columns
from cutwise.core.errors import CutwiseError
from cutwise.core.labels import meaning
from cutwise.stats.interval import NORMAL, z_for

POWER = 0.8


def lots(table: Columns, rows: Ints, subjects: Sequence[str] | None, inputs: Sequence[str]) -> Floats:
    """A number from 0 to 1 for each of some rows, as if drawn at random, but fixed by whom the row is about.

    That is its subject, or else the first column that tells all the rows apart, or else all of its cells.
    """
    columns = {}
    for name in subjects or table.names:
        with suppress(CutwiseError):
            columns[name] = column = table.categories(name)
            if not subjects and name not in inputs and np.bincount(column.codes).max() == 1:
                columns = {name: column}
                break
    hashes = np.sum([_hashes(column, rows) for column in columns.values()], axis=0, dtype=np.uint64)
    return np.asarray(hashes / 2.0**64)


def _hashes(column: Categories, rows: Ints) -> Array:
    codes, places = np.unique(column.codes[rows], return_inverse=True)

    def spelling(value: object) -> str:
        """The same for a number and for its text, so that the file's format plays no part."""
        with suppress(ValueError):
            if "." in (text := meaning(value)):
                return meaning(float(text))
        return meaning(value)

    digests = (
        blake2b(spelling(column.values[code]).encode(errors="replace"), digest_size=8).digest()
        for code in codes.tolist()
    )
    return np.frombuffer(b"".join(digests), "<u8")[places]


def smallest_effect(rate: float, acted: int, held: int) -> float:
    """The change in a rate that these two groups would show four times out of five."""
    return (z_for(0.95) + NORMAL.inv_cdf(POWER)) * math.sqrt(rate * (1 - rate) * (1 / acted + 1 / held))
