"""Some rows of a table in memory, as a table."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from cutwise.core.arrays import Floats, Ints
from cutwise.core.columns import Categories, Columns
from cutwise.core.widths import Width
from cutwise.core.wording.note import Note


@dataclass(frozen=True, eq=False)
class Subset(Columns):
    """The `rows` of a whole table. Subsets that come from one by `of` read each of its columns once."""

    whole: Columns
    rows: Ints
    notes: tuple[Note, ...] = ()
    _read: dict[tuple[Any, ...], Any] = field(default_factory=dict)

    def of(self, rows: Ints) -> "Subset":
        return replace(self, rows=rows)

    def _once(self, method: str, name: str, **options: bool) -> Any:
        key = (method, name, *options.items())
        if key not in self._read:
            self._read[key] = getattr(self.whole, method)(name, **options)
        return self._read[key]

    @property
    def names(self) -> Sequence[str]:
        return self.whole.names

    def __len__(self) -> int:
        return len(self.rows)

    def find(self, name: str) -> str:
        return self.whole.find(name)

    def numbers(self, name: str, *, lenient: bool = False) -> Floats:
        numbers: Floats = self._once("numbers", name, lenient=lenient)[self.rows]
        return numbers

    def scores(self, name: str) -> tuple[Floats, Width]:
        scores, width = self._once("scores", name)
        return scores[self.rows], width

    def ordered_levels(self, name: str) -> Sequence[str]:
        return self.whole.ordered_levels(name)

    def sides(self, name: str) -> Ints | None:
        sides: Ints | None = self._once("sides", name)
        return None if sides is None else sides[self.rows]

    def categories(self, name: str) -> Categories:
        column: Categories = self._once("categories", name)
        return Categories(column.values, column.codes[self.rows])

    def numeric_share(self, name: str) -> float:
        return float(self._once("numeric_share", name))

    def is_temporal(self, name: str) -> bool:
        return self.whole.is_temporal(name)

    def text(self, row: int, name: str) -> str:
        return self.whole.text(int(self.rows[row]), name)

    def place(self, row: int, name: str) -> str:
        return self.whole.place(int(self.rows[row]), name)
