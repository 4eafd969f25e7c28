"""A table of text that is held in parts, so that only one of them need be in memory."""

from collections import Counter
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

_EXAMPLES = 1000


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
    """Some rows of a long sheet. A column's numbers are read beside `examples` of all its forms."""

    examples: Callable[[str, bool], pl.Series]

    def numbers(self, name: str, *, lenient: bool = False) -> Floats:
        key = self.find(name), lenient
        if key not in self.loaded:
            examples = self.examples(*key)
            own = self.column(name, as_numbers=examples.is_empty())
            if own.dtype.is_float():
                return own.to_numpy()
            own = own.cast(pl.String)
            try:
                self.loaded[key] = self._as_numbers(pl.concat([own, examples]), lenient)[: len(own)]
            except numerals.BadNumberError as bad:
                raise self.refusal(name, own.slice(bad.row, 1), bad.row, bad.reason) from None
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
        examples = cache(self._examples)
        own = ({each.name: getattr(piece, each.name) for each in fields(piece)} for piece in self.pieces)
        return [Part(**each, examples=examples) for each in own]

    def _examples(self, name: str, lenient: bool) -> pl.Series:
        """Cells in each form that a column has, in their shares. None are needed if its numbers are all plain."""
        columns = (piece.column(name, as_numbers=True) for piece in self.pieces)
        texts = (each.cast(pl.String) for each in columns if not each.dtype.is_float())
        if self.mark == "." and not any(map(numerals.has_formats, texts)):
            return pl.Series(dtype=pl.String)
        forms = [numerals.forms(part.column(name).cast(pl.String), start) for part, start, _ in self.spread()]
        times = (pl.col("count") * _EXAMPLES // len(self) + 1).cast(pl.UInt32)
        found = pl.concat(forms).group_by("form", maintain_order=True).agg(pl.first("row", "text"), pl.sum("count"))
        examples = found.select(pl.col("row", "text").repeat_by(times)).explode("row", "text")
        try:
            self._as_numbers(examples["text"], lenient)
        except numerals.BadNumberError as bad:
            raise self.refusal(name, examples["text"].slice(bad.row, 1), examples["row"][bad.row], bad.reason) from None
        return examples["text"]

    def take(self, rows: Ints) -> Sheet:
        cells = [part.cells.lazy().collect()[own] for part, _, own in self.spread(rows) if len(own)]
        return Sheet(
            self.header,
            pl.concat(cells),
            replace(self.origin, rows=rows),
            usual_mark=self.usual_mark,
            decimal=self.decimal,
            untyped=True,
        )

    def _excerpt(self, rows: Ints) -> Sheet:
        return self.take(rows)

    def spreadsheet_errors(self, name: str) -> dict[str, int]:
        return dict(sum((Counter(piece.spreadsheet_errors(name)) for piece in self.pieces), Counter[str]()))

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
