"""Tables that are too large to load, which Polars streams."""

import os

import polars as pl

from cutwise.data.files.writing import write_frame

MOST_ROWS_IN_MEMORY = 15_000_000
MEMORY_BUDGET_MB = 300


def stream_if_large(frame: pl.LazyFrame, rows: int) -> pl.LazyFrame | None:
    """The frame, if it has too many rows to load. From then on, Polars spills to disk whatever exceeds the budget."""
    if rows <= MOST_ROWS_IN_MEMORY:
        return None
    os.environ.setdefault("POLARS_OOC_MEMORY_BUDGET_MB", str(MEMORY_BUDGET_MB))
    pl.Config.reload_env_vars()
    return frame


def stream_to(frame: pl.LazyFrame, path: str) -> None:
    """Write a lazy frame's rows a batch at a time, just as they would be written from memory."""
    write_frame(frame, path)
