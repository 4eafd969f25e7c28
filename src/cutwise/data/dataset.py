"""Parquet that is too large to load, or that comes in several files, as one Polars LazyFrame."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from cutwise.core.errors import CutwiseError
from cutwise.data.files.output import STANDARD_STREAM, replacing
from cutwise.data.files.sheet import Origin, Sheet
from cutwise.data.files.writing import table_format

MOST_ROWS_IN_MEMORY = 15_000_000
MEMORY_BUDGET_MB = 300


def files_in(paths: Sequence[str]) -> list[Path]:
    """A folder stands for the Parquet files under it, less the hidden ones that Spark and others leave."""
    found = []
    for path in map(Path, paths):
        if not path.is_dir():
            found.append(path)
            continue
        inside = sorted(
            each
            for each in path.rglob("*")
            if each.suffix.lower() in (".parquet", ".pq") and each.is_file()
            if not any(part.startswith((".", "_")) for part in each.relative_to(path).parts)
        )
        if not inside:
            raise CutwiseError(f"{str(path)!r} is a folder without .parquet files. Name a file in it.")
        found += inside
    return found


def _is_parquet(path: Path) -> bool:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def is_dataset(paths: Sequence[str]) -> bool:
    if len(paths) > 1 or Path(paths[0]).is_dir():
        return True
    if not _is_parquet(Path(paths[0])):
        return False
    with scanning(paths) as frame:
        return is_large(frame)


def _length(frame: pl.LazyFrame) -> int:
    return int(frame.select(pl.len()).collect().item())


def is_large(frame: pl.LazyFrame) -> bool:
    return _length(frame) > MOST_ROWS_IN_MEMORY


def within_budget(frame: pl.LazyFrame) -> pl.LazyFrame:
    """From here on, Polars spills to the temporary folder whatever does not fit the budget."""
    os.environ.setdefault("POLARS_OOC_MEMORY_BUDGET_MB", str(MEMORY_BUDGET_MB))
    pl.Config.reload_env_vars()
    return frame


def as_sheet(frame: pl.LazyFrame) -> Sheet:
    return Sheet(frame.collect_schema().names(), frame, Origin(rows=range(_length(frame))))


@contextmanager
def scanning(paths: Sequence[str]) -> Iterator[pl.LazyFrame]:
    """The files as one frame. Damage shows only when they are read, so the work goes inside this context."""
    named = files_in(paths)
    for path in named:
        if not path.exists():
            raise CutwiseError(f"There is no file {str(path)!r}. If it is a second value, repeat its option before it.")
    for path in named:
        if not _is_parquet(path):
            raise CutwiseError(f"{str(path)!r} is not Parquet, and only Parquet files can be read together.")
    files = [path.resolve() for path in named]
    if len(set(files)) < len(files):
        raise CutwiseError("A file is named twice, so its rows would count twice. Name each once.")
    try:
        yield pl.scan_parquet(files, glob=False, hive_partitioning=any(Path(path).is_dir() for path in paths))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise CutwiseError(
            f"Cannot read the Parquet data ({str(error).partition(chr(10))[0]}). "
            "Every file must be whole and have the same columns."
        ) from error


def stream_to(frame: pl.LazyFrame, path: str) -> None:
    kind = table_format(path)
    if kind == ".xlsx" or path.lower().endswith(".gz"):
        raise CutwiseError("Rows that are streamed can be written to .parquet, .csv or .tsv.")
    if path == STANDARD_STREAM:
        frame.sink_csv(sys.stdout.buffer)
        return
    with replacing(path) as temporary:
        if kind == ".parquet":
            frame.sink_parquet(temporary)
        else:
            frame.sink_csv(temporary, separator="\t" if kind == ".tsv" else ",")
