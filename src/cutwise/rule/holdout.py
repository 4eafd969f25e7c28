"""Drawing a control group: the flagged rows that are held back from the action, so that its effect can be measured."""

import math
from collections.abc import Sequence
from contextlib import suppress
from hashlib import blake2b

import numpy as np

from cutwise.core.arrays import Array, Floats, Ints
from cutwise.core.columns import Categories, Columns, has_column
from cutwise.core.errors import CutwiseError
from cutwise.core.labels import meaning
from cutwise.data.signs import MOSTLY
from cutwise.rule.capacity import GOLDEN
from cutwise.stats.interval import NORMAL, z_for

POWER = 0.8


def identifier(table: Columns, inputs: Sequence[str]) -> tuple[str, ...]:
    """The column that tells nearly all the rows apart, if the rule does not read it. Text is preferred to numbers."""
    found: list[tuple[bool, int, str]] = []
    for name in (name for name in table.names if not has_column(inputs, name)):
        with suppress(CutwiseError):
            if len(table.categories(name).values) >= MOSTLY * len(table):
                if table.numeric_share(name) < 1:
                    return (name,)
                numbers = table.numbers(name, lenient=True)
                # Measurements come after whole numbers, and so do row numbers, which change when the table is sorted.
                found.append((bool(np.nanmax(numbers % 1) or (np.diff(numbers) == 1).all()), len(found), name))
    return (min(found)[-1],) if found else ()


def lots(table: Columns, rows: Ints, key: Sequence[str]) -> Floats:
    """A number from 0 to 1 for each of some rows, as if drawn at random, but fixed by its values in the `key` columns.

    Without any, all its cells decide. Rows that are alike, or whose key is blank, get separate numbers.
    """
    columns = []
    for name in key or table.names:
        with suppress(CutwiseError):
            columns.append(table.categories(name))
    hashes = np.array([_hashes(column, rows) for column in columns]).sum(axis=0)
    order = np.argsort(hashes, kind="stable")
    copies = np.empty(len(rows), np.int64)
    copies[order] = np.arange(len(rows)) - np.searchsorted(hashes[order], hashes[order])
    if key:
        copies *= np.any(
            [np.array([not meaning(value) for value in each.values])[each.codes[rows]] for each in columns], axis=0
        )
    return np.asarray((hashes / 2.0**64 + copies * GOLDEN) % 1)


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
