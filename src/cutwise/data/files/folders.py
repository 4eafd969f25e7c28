"""Which files of a folder are parts of its table, and what their subfolders' names say."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from cutwise.core.errors import CutwiseError
from cutwise.core.text import counted

_STREAM_LOG = "_spark_metadata"
_LOGS = {
    "Delta Lake": "_delta_log",
    "Spark Structured Streaming": _STREAM_LOG,
    "Iceberg": "metadata/*.metadata.json*",
    "Hudi": ".hoodie*",
    "Paimon": "snapshot/snapshot-*",
    "Lance": "_versions/*.manifest",
}
"""Table formats that keep deleted or uncommitted rows on disk, and the log by which each is known."""
_FOLLOWED_LOGS = ("_delta_log", _STREAM_LOG)

_DOCUMENTS = {".md", ".txt", ".rst", ".json", ".yaml", ".yml", ".log", ".html", ".pdf", ".png", ".svg", ".ini", ".crc"}
_DOCUMENT_NAMES = {"readme", "license", "manifest", "thumbs.db"}
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Part:
    """One file of a table, with the columns that its folders' names add, as in branch=007."""

    path: Path
    partitions: Mapping[str, str | None] = field(default_factory=dict)


def is_delta(folder: Path) -> bool:
    """Whether the folder is a whole Delta Lake table."""
    return (folder / _LOGS["Delta Lake"]).is_dir()


def data_files(folder: Path) -> list[Path]:
    """The files under a folder that may hold rows: all but documents, empty markers and hidden files."""
    return [path for path in _files(folder) if not _is_hidden(path, folder) and _may_hold_rows(path)]


def contents(folder: Path) -> tuple[list[Part], list[str]]:
    """A folder's parts, and the names of the other files that a user could take for parts."""
    files = data_files(folder)
    if (folder / _STREAM_LOG).is_dir():
        files = _committed(files, folder / _STREAM_LOG)
    else:
        for each in {folder, *(path.parent for path in files)}:
            refuse_logged(each, folder)
    if not files:
        raise CutwiseError("It is a folder without Parquet or Arrow files. Name a file in it.")
    others = set(_files(folder)).difference(files)
    visible = (path for path in others if path.suffix == ".parquet" or not _is_hidden(path, folder))
    parts = [Part(path, _partitions(path, folder)) for path in files]
    return parts, sorted(str(path.relative_to(folder)) for path in visible)


def refuse_logged(folder: Path, named: Path) -> None:
    """Refuse a folder that belongs to a table format with a log, looking up to the one `named` and past partitions."""
    for root in (folder.absolute(), *folder.absolute().parents):
        for kind, log in _LOGS.items():
            if any(root.glob(log)):
                fix = "Name that folder, alone." if log in _FOLLOWED_LOGS else "Export the table as Parquet."
                raise CutwiseError(
                    f"{str(root)!r} is a table of {kind}, whose files may include deleted or uncommitted rows. {fix}"
                )
        if not (named.absolute() in root.parents or "=" in root.name or root.name == "data"):
            return


def _committed(files: list[Path], log: Path) -> list[Path]:
    """The files that a Spark stream's log lists. Their names are unique, and so still match if the folder has moved."""
    batches = {int(path.stem): path for path in log.iterdir() if re.fullmatch(r"\d+(\.compact)?", path.name)}
    first = max((number for number, path in batches.items() if path.suffix), default=0)
    try:
        texts = (batches[number].read_bytes() for number in range(first, max(batches, default=-1) + 1))
        listed = {json.loads(line)["path"] for text in texts for line in text.splitlines()[1:]}
    except (KeyError, TypeError, ValueError) as error:
        raise CutwiseError(f"Its log, {_STREAM_LOG}, is damaged or lacks a batch. Copy the folder again.") from error
    names = {unquote(path.rpartition("/")[2]) for path in listed}
    committed = [path for path in files if path.name in names]
    if len(committed) != len(listed):
        raise CutwiseError(
            f"Its log, {_STREAM_LOG}, lists {counted(len(listed), 'file')}, but the folder has {len(committed):,} "
            "of them. Copy the folder again."
        )
    if not committed:
        raise CutwiseError("The Spark stream that writes it has committed no rows yet. Wait for its first batch.")
    return committed


def _files(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise CutwiseError(f"The folder {error.filename!r} cannot be listed: {error.strerror}.") from error

    for parent, _, names in sorted(os.walk(folder, onerror=refuse, followlinks=True)):
        yield from (Path(parent, name) for name in sorted(names))


def _is_hidden(path: Path, folder: Path) -> bool:
    """As Spark has it: a partition's name may start with an underscore."""
    names = path.relative_to(folder).parts
    return any(name.startswith(".") or (name.startswith("_") and "=" not in name) for name in names)


def _may_hold_rows(path: Path) -> bool:
    if path.suffix.lower() in _DOCUMENTS or path.name.lower() in _DOCUMENT_NAMES:
        return False
    return bool(path.suffix) or not path.is_file() or path.stat().st_size > 0


def _partitions(path: Path, folder: Path) -> dict[str, str | None]:
    names = (folder.name, *path.parent.relative_to(folder).parts)
    pairs = (name.split("=", 1) for name in names if "=" in name)
    return {unquote(key): None if value == _NO_VALUE else unquote(value) for key, value in pairs}
