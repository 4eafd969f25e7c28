"""Parquet, Arrow and Delta Lake, in one file or many. Each becomes a lazy frame, and loads a column at a time."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from cutwise.core.errors import CutwiseError
from cutwise.core.text import listed
from cutwise.core.wording.options import either
from cutwise.core.wording.reading import files_skipped
from cutwise.data import dataset
from cutwise.data.files import folders
from cutwise.data.files.long_sheet import lazy_frame
from cutwise.data.files.sheet import POLARS_FAILURES, Origin, Sheet, first_line
from cutwise.data.files.stored_types import Types, in_common_types, int96_types, scan_parquet

# Without these, Polars panics on any file with a zone such as +05:30 or an interval, even in a column not asked for.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
os.environ.setdefault("POLARS_IMPORT_INTERVAL_AS_STRUCT", "1")

_PATH = "cutwise: file"
_IN_FILE_ORDER = {"datafusion.execution.target_partitions": "1"}
"""With more than one worker, each scan of a Delta Lake table gives its rows in another order."""
_SIGNATURES = {"Parquet": rb"PAR1[\0-\x08\x15]", "Arrow": rb"ARROW1\0\0", "Arrow stream": rb"\xff\xff\xff\xff"}


def columnar_format(source: Path | bytes) -> str | None:
    """The name of the format that a file starts as, if it is one of these."""
    if isinstance(source, Path):
        with source.open("rb") as stream:
            source = stream.read(8)
    return next((kind for kind, start in _SIGNATURES.items() if re.match(start, source)), None)


def as_sheet(frame: pl.LazyFrame) -> Sheet:
    """A lazy frame as a sheet, which has the frame as its `stream` if it is too large to load."""
    names, rows = frame.collect_schema().names(), frame.select(pl.len()).collect().item()
    origin = Origin(rows=range(rows), columns=range(len(names)))
    return Sheet(names, frame, origin, stream=dataset.spilling(frame) if rows > dataset.MOST_ROWS_IN_MEMORY else None)


def read_columnar(source: Path | bytes, kind: str) -> Sheet:
    """The table of one file, of the `kind` that `columnar_format` gave."""
    with _refusing_damage(f"It is a damaged {kind} file"):
        return as_sheet(_scan([source], kind, _types(source, kind)))


def read_delta(folder: Path) -> Sheet:
    """The rows that a Delta Lake table has now. Polars' own reader may keep deleted rows, and clips timestamps."""
    if not find_spec("deltalake"):
        raise CutwiseError("Delta Lake tables need cutwise's delta extra: pip install deltalake.")
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaError

    def batches(names: list[str]) -> Iterator[pl.DataFrame]:
        return (pl.DataFrame(batch) for batch in table.scan(names, session_config=_IN_FILE_ORDER))

    try:
        table = DeltaTable(folder.resolve().as_uri())
        return as_sheet(lazy_frame(pl.Schema(table.schema()), batches))
    except (DeltaError, OSError, *POLARS_FAILURES) as error:
        raise CutwiseError(
            f"It is a Delta Lake table that cannot be opened ({first_line(error)}). Export it as Parquet."
        ) from error


def read_parts(paths: Sequence[Path]) -> Sheet:
    """The one table of several files or folders."""
    parts, skipped = [], []
    for path in paths:
        if path.is_dir():
            inside, others = folders.contents(path)
            parts += inside
            skipped += others
        elif path.exists():
            folders.refuse_logged(path.parent, path.parent)
            parts.append(folders.Part(path))
        else:
            hint = either(python="Check its name.", command="If it is a second value, repeat its option before it.")
            raise CutwiseError(f"There is no file {str(path)!r}. {hint}")
    with _refusing_damage("Its files do not make one table"):
        sheet = as_sheet(_joined(parts))
    if len({part.path.resolve() for part in parts}) < len(parts):
        raise CutwiseError("A file is named twice, so its rows would count twice. Name each once.")
    return replace(sheet, notes=(files_skipped(skipped),)) if skipped else sheet


def _types(source: Path | bytes, kind: str) -> Types:
    """The types of those columns of a file that Polars would otherwise misread."""
    return int96_types(source.absolute() if isinstance(source, Path) else source) if kind == "Parquet" else {}


def _scan(sources: Sequence[Path | bytes], kind: str, types: Types, path_column: str | None = None) -> pl.LazyFrame:
    files: list[Any] = [source.absolute() if isinstance(source, Path) else source for source in sources]
    if kind == "Parquet":
        return scan_parquet(files, types, path_column)
    if kind == "Arrow":
        return pl.scan_ipc(files, glob=False, hive_partitioning=False, include_file_paths=path_column)
    frames = {file: pl.read_ipc_stream(file).lazy() for file in files}
    if path_column:
        return pl.concat(frame.with_columns(pl.lit(str(path)).alias(path_column)) for path, frame in frames.items())
    return pl.concat(frames.values())


def _joined(parts: Sequence[folders.Part]) -> pl.LazyFrame:
    """The parts end to end, each column in the type that holds all its values. Like neighbours share a scan."""
    runs = [(layout, list(run)) for layout, run in groupby(parts, key=_layout)]
    columns = [{*layout.schema, *layout.partitions} for layout, _ in runs]
    for names, (_, run) in zip(columns, runs, strict=True):
        if names != columns[0]:
            raise CutwiseError(
                f"Of {str(parts[0].path)!r} and {str(run[0].path)!r}, only one has "
                f"{listed(sorted(names ^ columns[0]))}. Every file must have the same columns."
            )
    return pl.concat(in_common_types({run[0].path: _with_partitions(run, layout) for layout, run in runs}))


class _Layout(NamedTuple):
    """A part's format, its own columns, the `types` that it is scanned with, and the columns that its folders add."""

    kind: str
    schema: pl.Schema
    types: Types
    partitions: list[str]


def _layout(part: folders.Part) -> _Layout:
    kind = columnar_format(part.path) if part.path.is_file() else None
    if kind is None:
        raise CutwiseError(
            f"{str(part.path)!r} is not Parquet or Arrow, and only such files can be read together. "
            "Convert it, or move it away."
        )
    with _refusing_damage(f"{str(part.path)!r} is a damaged {kind} file"):
        types = _types(part.path, kind)
        schema = _scan([part.path], kind, types).collect_schema()
    return _Layout(kind, schema, types, [name for name in part.partitions if name not in schema])


def _with_partitions(parts: Sequence[folders.Part], layout: _Layout) -> pl.LazyFrame:
    """Polars' own partitioning would also take columns from the folders above the one named."""
    paths = [part.path for part in parts]
    if not layout.partitions:
        return _scan(paths, layout.kind, layout.types)
    spelt = [str(path.absolute()).replace("\\", "/") for path in paths]
    source = pl.col(_PATH).str.replace_all("\\", "/", literal=True)
    added = {
        name: source.replace_strict(spelt, pl.Series([part.partitions[name] for part in parts], dtype=pl.String))
        for name in layout.partitions
    }
    return _scan(paths, layout.kind, layout.types, _PATH).with_columns(**added).drop(_PATH)


@contextmanager
def _refusing_damage(finding: str) -> Iterator[None]:
    try:
        yield
    except (OSError, *POLARS_FAILURES) as error:
        raise CutwiseError(f"{finding} ({first_line(error)}). Copy or export it again.") from error
