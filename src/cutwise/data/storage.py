"""Bytes and columns that may be too many for memory."""

import os
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, MutableMapping
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from itertools import islice
from typing import IO, Any, TypeVar

import polars as pl

from cutwise.core.errors import CutwiseError

Item = TypeVar("Item")

BLOCK_BYTES = 6_000_000
"""About this much of a file is in memory at once."""
HELD_BLOCKS = 16
"""Columns stay in memory until they take as much as this many blocks. Only the rest are written to their store."""
_VIEW_BYTES = 16


class Store:
    """The bytes of an open file, which it closes in the end, or of a new temporary one that has no name."""

    def __init__(self, stream: IO[bytes] | None = None) -> None:
        self._stream = stream or tempfile.SpooledTemporaryFile(BLOCK_BYTES)  # noqa: SIM115
        self._size = self._stream.seek(0, os.SEEK_END)
        self._changed = stream and os.fstat(stream.fileno()).st_mtime_ns
        self._lock = threading.Lock()
        self.spare_memory = HELD_BLOCKS * BLOCK_BYTES
        weakref.finalize(self, self._stream.close)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, span: slice) -> bytes:
        start, stop, _ = span.indices(self._size)
        with self._lock:
            self._stream.seek(start)
            data = self._stream.read(max(stop - start, 0))
        if self._changed and self._changed != os.fstat(self._stream.fileno()).st_mtime_ns:
            raise CutwiseError("The file changed while it was in use. Wait until it is written, or use a copy.")
        return data

    def blocks(self, stop: int | None = None) -> Iterator[bytes]:
        """The bytes up to `stop`, cut anywhere."""
        stop = self._size if stop is None else stop
        return (self[start : min(start + BLOCK_BYTES, stop)] for start in range(0, stop, BLOCK_BYTES))

    def rewound(self) -> IO[bytes]:
        """The file itself, for a library to read."""
        self._stream.seek(0)
        return self._stream

    def append(self, data: Any) -> slice:
        """Add some bytes, and say where they are."""
        with self._lock:
            start = self._stream.seek(0, os.SEEK_END)
            try:
                self._size += self._stream.write(data)
                self._stream.flush()
            except OSError as error:
                raise CutwiseError(
                    f"Cannot write to the temporary folder: {error.strerror}. Free some space, or set TMPDIR."
                ) from error
            return slice(start, self._size)


class StoredColumns(MutableMapping[Any, pl.Series]):
    """Columns that, once a store's spare memory is taken, wait in the store until they are used."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._columns: dict[Any, pl.Series | slice] = {}

    def __setitem__(self, key: Any, column: pl.Series) -> None:
        size = int(column.estimated_size()) + _VIEW_BYTES * len(column) * (column.dtype == pl.String)
        if size <= self._store.spare_memory:
            self._store.spare_memory -= size
            self._columns[key] = column
        else:
            self._columns[key] = self._store.append(column.to_frame().write_ipc_stream(None).getbuffer())

    def __getitem__(self, key: Any) -> pl.Series:
        found = self._columns[key]
        return pl.read_ipc_stream(self._store[found]).to_series() if isinstance(found, slice) else found

    def __delitem__(self, key: Any) -> None:
        del self._columns[key]

    def __contains__(self, key: object) -> bool:
        return key in self._columns

    def __iter__(self) -> Iterator[Any]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


def ahead(items: Iterable[Item]) -> Iterator[Item]:
    """The same items, each made on another thread while the one before is in use."""
    remaining, context = iter(items), copy_context()
    with ThreadPoolExecutor(1) as worker:
        coming = worker.submit(context.run, lambda: list(islice(remaining, 1)))
        while found := coming.result():
            coming = worker.submit(context.run, lambda: list(islice(remaining, 1)))
            yield found.pop()
