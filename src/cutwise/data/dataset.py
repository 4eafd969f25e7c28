"""Tables that are too large to load, which Polars streams."""

import os

import polars as pl

MOST_ROWS_IN_MEMORY = 15_000_000
MEMORY_BUDGET_MB = 300


def spilling(frame: pl.LazyFrame) -> pl.LazyFrame:
    """The frame, once Polars has been told to spill to disk whatever exceeds the budget."""
    os.environ.setdefault("POLARS_OOC_MEMORY_BUDGET_MB", str(MEMORY_BUDGET_MB))
    pl.Config.reload_env_vars()
    return frame
