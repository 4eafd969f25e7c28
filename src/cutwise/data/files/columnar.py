"""Parquet, Arrow and Delta Lake, in one file or many. Each becomes a lazy frame, and loads a column at a time."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

import polars as pl

from cutwise.core.errors import CutwiseError
from cutwise.core.text import listed
from cutwise.core.wording.options import either
from cutwise.core.wording.reading import files_skipped
from cutwise.data.dataset import stream_if_large
from cutwise.data.files import folders
from cutwise.data.files.sheet import POLARS_FAILURES, Origin, Sheet, first_line

# Without these, Polars panics on any file with a zone such as +05:30 or an interval, even in a column not asked for.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
os.environ.setdefault("POLARS_IMPORT_INTERVAL_AS_STRUCT", "1")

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
    return Sheet(names, frame, origin, stream=stream_if_large(frame, rows))


def read_columnar(source: Path | bytes, kind: str) -> Sheet:
    """The table of one file, of the `kind` that `columnar_format` gave."""
    with _refusing_damage(f"It is a damaged {kind} file"):
        return as_sheet(_scan(source, kind))


def read_delta(folder: Path) -> Sheet:
    """The rows that a Delta Lake table has now."""
    if not find_spec("deltalake"):
        raise CutwiseError("Delta Lake tables need cutwise's delta extra: pip install deltalake.")
    from deltalake.exceptions import DeltaError

    try:
        return as_sheet(pl.scan_delta(folder.resolve().as_uri()))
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
    kinds = [_format_of_part(part.path) for part in parts]
    if len({part.path.resolve() for part in parts}) < len(parts):
        raise CutwiseError("A file is named twice, so its rows would count twice. Name each once.")
    with _refusing_damage("Its files do not make one table"):
        sheet = as_sheet(_joined(parts, kinds))
    return replace(sheet, notes=(files_skipped(skipped),)) if skipped else sheet


def _format_of_part(path: Path) -> str:
    kind = columnar_format(path) if path.is_file() else None
    if kind is None:
        raise CutwiseError(
            f"{str(path)!r} is not Parquet or Arrow, and only such files can be read together. "
            "Convert it, or move it away."
        )
    return kind


def _scan(source: Path | bytes | list[Path], kind: str) -> pl.LazyFrame:
    if kind == "Parquet":
        return pl.scan_parquet(source, glob=False, hive_partitioning=False)
    if kind == "Arrow":
        return pl.scan_ipc(source, glob=False, hive_partitioning=False)
    sources = source if isinstance(source, list) else [source]
    return pl.concat(pl.read_ipc_stream(each) for each in sources).lazy()


def _joined(parts: Sequence[folders.Part], kinds: Sequence[str]) -> pl.LazyFrame:
    """The parts end to end, each column in the type that holds all its values. Like neighbours share a scan."""
    likenesses = []
    for part, kind in zip(parts, kinds, strict=True):
        with _refusing_damage(f"{str(part.path)!r} is a damaged {kind} file"):
            likenesses.append((kind, _scan(part.path.absolute(), kind).collect_schema(), part.partitions))
    frames, expected = [], {*likenesses[0][1], *parts[0].partitions}
    for (kind, schema, partitions), run in groupby(zip(likenesses, parts, strict=True), key=lambda pair: pair[0]):
        paths = [part.path for _, part in run]
        odd = expected ^ {*schema, *partitions}
        if odd:
            raise CutwiseError(
                f"Of {str(parts[0].path)!r} and {str(paths[0])!r}, only one has {listed(sorted(odd))}. "
                "Every file must have the same columns."
            )
        added = [pl.lit(value, pl.String).alias(name) for name, value in partitions.items() if name not in schema]
        frames.append(_scan([path.absolute() for path in paths], kind).with_columns(added))
    # Beside float64, a float32 goes through its decimal, so that 0.53 in one part is 0.53 in another.
    double = {name for _, schema, _ in likenesses for name, kind in schema.items() if kind == pl.Float64}
    single = pl.selectors.by_name(double, require_all=False) & pl.selectors.by_dtype(pl.Float32)
    widened = [frame.with_columns(single.cast(pl.String).cast(pl.Float64)) for frame in frames]
    return pl.concat(widened, how="diagonal_relaxed")


@contextmanager
def _refusing_damage(finding: str) -> Iterator[None]:
    try:
        yield
    except (OSError, *POLARS_FAILURES) as error:
        raise CutwiseError(f"{finding} ({first_line(error)}). Copy or export it again.") from error
