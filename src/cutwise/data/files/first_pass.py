"""One streaming pass over delimited text, which for a tidy file is the only one.

It checks every row but keeps only the wanted columns, already as numbers or as codes. Holding every cell as
text takes about twice the time and the memory, so that waits until something needs it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

_FEW_VALUES = 20
RAGGED = (pl.exceptions.ComputeError, pl.exceptions.SchemaError)
"""What Polars raises for a row with too many cells."""


def scan(from_header: bytes, separator: str, kinds: Sequence[pl.DataType], *, truncate: bool = False) -> pl.LazyFrame:
    """The rows below the first, in columns named by position."""
    return pl.scan_csv(
        from_header,
        has_header=False,
        skip_rows=1,
        separator=separator,
        schema={str(at): kind for at, kind in enumerate(kinds)},
        missing_columns="insert",
        extra_columns="ignore" if truncate else "raise",
        truncate_ragged_lines=truncate,
    )


def may_be_blank(text: pl.Expr) -> pl.Expr:
    """A quick sieve: blank text sorts before all that prints."""
    return (text.cast(pl.String) < "!").fill_null(True)


@dataclass(frozen=True)
class Loading:
    """How to load the `wanted` columns, by position, as their first cells suggest."""

    wanted: Sequence[int]
    kinds: Sequence[pl.DataType]
    numeric: Sequence[int]

    @classmethod
    def suiting(cls, width: int, samples: Mapping[int, Sequence[str]]) -> "Loading":
        coded = [at for at, cells in samples.items() if len(set(cells)) <= min(_FEW_VALUES, len(cells) // 2)]
        kinds = [pl.Categorical(pl.Categories.random()) if at in coded else pl.String() for at in range(width)]
        return cls(
            list(samples), kinds, [at for at, cells in samples.items() if at not in coded and _are_numbers(cells)]
        )


@dataclass(frozen=True)
class Passed:
    """The number of `rows`, whether all are surely `full`, and the `columns` that loaded cleanly."""

    rows: int
    full: bool
    columns: dict[int, pl.Series]


def first_pass(from_header: bytes, separator: str, loading: Loading) -> Passed | None:
    """What the pass finds, or None if a row is too long or may be empty."""
    kinds, numeric = loading.kinds, loading.numeric
    coded = [at for at in loading.wanted if kinds[at] != pl.String]
    numbers = {at: pl.col(str(at)).cast(pl.Float64, strict=False) for at in numeric}
    sieved = [at for at in range(len(kinds)) if at not in coded][:2] or [0]
    query = scan(from_header, separator, kinds).select(
        *(numbers.get(at, pl.col(str(at))) for at in loading.wanted),
        *((numbers[at].is_null() & pl.col(str(at)).is_not_null()).alias(f"odd {at}") for at in numeric),
        empty=pl.all_horizontal(may_be_blank(pl.col(str(at))) for at in sieved),
        full=pl.last().is_not_null(),
    )
    try:
        # Polars counts a row's cells only when it loads them all.
        found = query.collect(engine="streaming", optimizations=pl.QueryOptFlags(projection_pushdown=False))
    except RAGGED:
        return None
    if found["empty"].any() and len(found.filter("empty", *(may_be_blank(pl.col(str(at))) for at in coded))):
        return None
    clean = [at for at in loading.wanted if at not in numeric or not found[f"odd {at}"].any()]
    return Passed(len(found), found["full"].all(), {at: found[str(at)] for at in clean})


def _are_numbers(cells: Sequence[str]) -> bool:
    text = pl.Series([cell for cell in cells if cell], dtype=pl.String)
    return not text.cast(pl.Float64, strict=False).has_nulls()
