"""A table of text that is held in parts, so that only one of them need be in memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from cutwise.core.arrays import Floats, Ints
from cutwise.core.columns import ROW
from cutwise.core.progress import advancing
from cutwise.data import dataset
from cutwise.data.files import numerals
from cutwise.data.files.sheet import Origin, Sheet

_EXAMPLE_ROWS = 1000


def lazy_frame(schema: Mapping[str, Any], batches: Callable[[list[str]], Iterable[pl.DataFrame]]) -> pl.LazyFrame:
    """The frame whose rows come from `batches`, which is given the names of the columns that a query needs."""

    def source(names: list[str] | None, predicate: pl.Expr | None, rows: int | None, _: Any) -> Iterator[pl.DataFrame]:
        for batch in batches(names or list(schema)[: 1 if names == [] else None]):
            first = batch if rows is None else batch.head(rows)
            yield first if predicate is None else first.filter(predicate)
            rows = None if rows is None else rows - len(first)
            if rows == 0:
                return

    return register_io_source(source, schema=dict(schema), is_pure=True)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Elsewhere(Origin):
    """Rows whose places another origin knows."""

    locate: Callable[[int], tuple[Origin, int]]

    def place(self, row: int, column: int) -> str:
        origin, own = self.locate(int(self.rows[row]))
        return origin.place(own, column)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Part(Sheet):
    """Some rows of a long sheet. Their numbers are read beside the `examples`, the first rows, and must agree."""

    examples: Callable[[], Sheet]

    def numbers(self, name: str, *, lenient: bool = False) -> Floats:
        key, examples = (self.find(name), lenient), self.examples()
        if key not in self.loaded:
            first = examples.column(name)
            is_plain = self.mark == "." and not first.str.contains("[,%]").any()
            own = self.column(name, as_numbers=is_plain)
            if own.dtype.is_float():
                return own.to_numpy()
            own = own.cast(pl.String)
            try:
                self.loaded[key] = self._as_numbers(pl.concat([first, own]), lenient)[len(first) :]
            except numerals.BadNumberError as bad:
                if bad.row < len(first):
                    raise examples.refusal(name, first, bad) from None
                raise self.refusal(name, own, numerals.BadNumberError(bad.row - len(first), bad.reason)) from None
        return self.loaded[key].to_numpy()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LongSheet(Sheet):
    """A sheet whose `pieces` wait on disk. A column that is asked for whole is put together from them."""

    pieces: Sequence[Sheet]

    @classmethod
    def of(cls, sheets: Sequence[Sheet]) -> "LongSheet":
        first, starts = sheets[0], np.cumsum([0, *map(len, sheets)])

        def locate(row: int) -> tuple[Origin, int]:
            at = int(np.searchsorted(starts, row, "right")) - 1
            return sheets[at].origin, row - int(starts[at])

        origin = _Elsewhere(rows=range(starts[-1]), columns=first.origin.columns, locate=locate)
        cells = pl.concat([each.cells.lazy() for each in sheets])
        return cls(first.header, cells, origin, usual_mark=first.usual_mark, untyped=True, pieces=sheets)

    @cached_property
    def parts(self) -> Sequence[Sheet]:  # type: ignore[override]
        examples = cache(lambda: self.take(np.arange(min(len(self), _EXAMPLE_ROWS))))
        own = ({each.name: getattr(piece, each.name) for each in fields(piece)} for piece in self.pieces)
        return [Part(**each, examples=examples) for each in own]

    def take(self, rows: Ints) -> Sheet:
        cells = [part.cells.lazy().collect()[own] for part, _, own in self.spread(rows) if len(own)]
        return Sheet(
            self.header,
            pl.concat(cells),
            replace(self.origin, rows=rows),
            (),
            None,
            self.usual_mark,
            self.decimal,
            True,
        )

    def text(self, row: int, name: str) -> str:
        return next(part.text(own[0], name) for part, _, own in self.spread(np.array([row])) if len(own))

    def stored(self, position: int) -> pl.Series:
        return pl.concat(piece.stored(position) for piece in advancing(self.pieces))

    def column(self, name: str, *, as_numbers: bool = False) -> pl.Series:
        columns = [piece.column(name, as_numbers=as_numbers) for piece in advancing(self.pieces)]
        if len({column.dtype for column in columns}) > 1:
            columns = [piece.column(name).cast(pl.String) for piece in self.pieces]
        return pl.concat(columns)

    def streamed(
        self, names: Sequence[str], numbers: Sequence[str], lenient: Sequence[str] = ()
    ) -> pl.LazyFrame | None:
        """A faulty number is refused here. Scores such as <0.1 need to be ranked all together, so they are loaded."""
        schema: dict[str, Any] = {self.find(name): pl.String for name in names}
        leniency = {self.find(name): name in lenient for name in (*lenient, *numbers)}
        if len(self) * max(len(schema), 3) <= 3 * dataset.MOST_ROWS_IN_MEMORY:
            return None
        for part in advancing(self.parts):
            for name, is_lenient in leniency.items():
                part.numbers(name, lenient=is_lenient)
                if not is_lenient and part.sides(name) is not None:
                    return None

        def cells(part: Sheet, start: int, name: str) -> Any:
            if name == ROW:
                return np.arange(start, start + len(part))
            if name in leniency:
                return part.numbers(name, lenient=leniency[name])
            return part.column(name).cast(pl.String).str.strip_chars()

        def batches(wanted: list[str]) -> Iterator[pl.DataFrame]:
            for part, start, _ in self.spread():
                yield pl.DataFrame({name: cells(part, start, name) for name in wanted})

        return dataset.spilling(lazy_frame(schema | dict.fromkeys(leniency, pl.Float64) | {ROW: pl.Int64}, batches))

    def _lazy_column(self, name: str) -> pl.LazyFrame:
        columns = (piece.column(name, as_numbers=True) for piece in self.pieces)
        return lazy_frame(
            {"cells": pl.UInt64}, lambda _: (each.drop_nulls().hash().to_frame("cells") for each in columns)
        )
