"""What a report is made of: sections of sentences, tables and figures. Cells are unformatted."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

from cutwise.core.errors import unknown
from cutwise.core.metrics import Scale
from cutwise.stats.interval import Interval
from cutwise.study import Choice

Medium: TypeAlias = Literal["glance", "brief", "full"]
"""The terminal is a glance, or with --verbose is brief, as a sheet of figures is. A page and a workbook are full."""
Shown: TypeAlias = Literal["everywhere", "glance", "brief", "verbose", "detail", "full", "nowhere"]
_MEDIA: dict[Shown, tuple[Medium, ...]] = {
    "everywhere": ("glance", "brief", "full"),
    "glance": ("glance",),
    "brief": ("glance", "brief"),
    "verbose": ("brief",),
    "detail": ("brief", "full"),
    "full": ("full",),
    "nowhere": (),
}
Kind: TypeAlias = Scale | Literal["text", "cutoff", "fine share", "change", "coefficient", "odds", "p", "vif"]
Cell: TypeAlias = Interval | float | str | None
"""None is a figure that is undefined, and "" one that does not apply."""


@dataclass(frozen=True)
class Sentence:
    """A paragraph, perhaps under a `title` such as a question or a term. A page marks one that `is_bad`."""

    text: str
    role: Literal["plain", "aside", "note", "answer", "definition", "quotable"] = "plain"
    title: str = ""
    _: KW_ONLY
    is_bad: bool = False
    shown: Shown = "everywhere"


@dataclass(frozen=True)
class Column:
    """A table's column. `key` names it in a dataframe, and `title` in a brief medium.

    A full medium prefers any title that is `spelt_out`, and a brief one that lacks room any that is `short`.
    A `kind` of None is each row's own. Cells that are intervals show their `bounds` alone, or with the value.
    A page puts a column that `is_answer` next to the rows' names, where a narrow screen shows it.
    """

    key: str
    title: str
    kind: Kind | None = "text"
    _: KW_ONLY
    spelt_out: str | None = None
    short: str | None = None
    interval: Literal["bounds", "both"] | None = None
    in_paper: bool = True
    is_answer: bool = False
    shown: Shown = "everywhere"


@dataclass(frozen=True)
class Row:
    """A table's row. One that is `marked` stands out, and a page warns of one that `is_bad`."""

    cells: Sequence[Cell]
    _: KW_ONLY
    kind: Kind = "ratio"
    marked: bool = False
    is_bad: bool = False
    shown: Shown = "everywhere"


@dataclass(frozen=True)
class Table:
    """Rows under columns. Where room is tight, one that `continues` the last table goes under it with that label.

    On a page, its `caption` says what a copy of it would need.
    """

    name: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    _: KW_ONLY
    continues: str | None = None
    caption: str = ""
    shown: Shown = "everywhere"

    def in_medium(self, medium: Medium) -> "Table":
        kept = [place for place, column in enumerate(self.columns) if _shows(column, medium)]
        rows = [replace(row, cells=[row.cells[place] for place in kept]) for row in self.rows if _shows(row, medium)]
        columns = [self.columns[place] for place in kept]
        if medium == "full":
            columns = [replace(each, title=each.spelt_out or each.title) for each in columns]
        return replace(self, columns=columns, rows=rows)

    def with_answer_first(self) -> "Table":
        """The same with the rows' names, then the columns that hold the answer, then the rest."""
        order = [0, *sorted(range(1, len(self.columns)), key=lambda place: not self.columns[place].is_answer)]
        rows = [replace(row, cells=[row.cells[place] for place in order]) for row in self.rows]
        return replace(self, columns=[self.columns[place] for place in order], rows=rows)

    def flat(self) -> "Table":
        """The same with a column for each end of an interval."""
        columns = [part for column in self.columns for part in _flat_columns(column)]
        rows = [
            replace(
                row, cells=[part for each in zip(self.columns, row.cells, strict=True) for part in _flat_cells(*each)]
            )
            for row in self.rows
        ]
        return replace(self, columns=columns, rows=rows)

    def to_columns(self) -> dict[str, list[Any]]:
        """Each column's values by its key, with None for any that is undefined or does not apply."""
        flat = self.flat()
        return {
            column.key: [_value(row.cells[place]) for row in flat.rows] for place, column in enumerate(flat.columns)
        }

    def to_pandas(self) -> Any:
        """The table as a pandas DataFrame."""
        import pandas

        return pandas.DataFrame(self.to_columns())

    def to_polars(self) -> Any:
        """The table as a Polars DataFrame."""
        import polars

        return polars.DataFrame(self.to_columns(), strict=False)


def _flat_columns(column: Column) -> list[Column]:
    if column.interval is None:
        return [column]
    ends = [Column(f"{column.key}_{end}".lstrip("_"), f"95% {end}", column.kind) for end in ("low", "high")]
    return ends if column.interval == "bounds" else [replace(column, interval=None), *ends]


def _flat_cells(column: Column, cell: Cell) -> list[Cell]:
    if column.interval is None:
        return [cell]
    cells: list[Cell] = [cell.value, cell.low, cell.high] if isinstance(cell, Interval) else [cell] * 3
    return cells[1:] if column.interval == "bounds" else cells


def _value(cell: Cell) -> Any:
    if isinstance(cell, str):
        return str(cell) or None
    return None if isinstance(cell, float) and math.isnan(cell) else cell


@dataclass(frozen=True, eq=False)
class Figure:
    """The chart of this `name` in `cutwise.render.plot.FIGURES`, and what it is drawn from."""

    name: str
    result: Any
    _: KW_ONLY
    shown: Shown = "everywhere"

    @property
    def key(self) -> str:
        """What to ask for it by. One that is drawn from plain series goes by its title."""
        return re.sub(r"\W+", "_", getattr(self.result, "title", self.name).casefold()).strip("_")


@dataclass(frozen=True)
class Timeline:
    """What a figure named "timeline" is drawn from: a value in each period, with its range and lines to compare."""

    title: str
    column: str
    periods: Sequence[str]
    kind: Kind
    values: Sequence[float | None]
    _: KW_ONLY
    ranges: Sequence[tuple[float, float] | None] = ()
    references: Mapping[str, Sequence[float | None]] = field(default_factory=dict)
    alarms: Sequence[bool] = ()


@dataclass(frozen=True, eq=False)
class Lines:
    """What a figure named "lines" is drawn from: each series' x and y, lines to compare, and upright `marks`."""

    title: str
    x_label: str
    y_label: str
    series: Mapping[str, tuple[Any, Any]]
    _: KW_ONLY
    in_percent: str = ""
    """Which axes are shares: "x", "y" or "xy"."""
    references: Mapping[str, tuple[Any, Any]] = field(default_factory=dict)
    marks: Mapping[str, float] = field(default_factory=dict)
    band: tuple[Any, Any] | None = None
    """The low and high ends of the first series' 95% intervals."""


@dataclass(frozen=True)
class Dots:
    """What a figure named "dots" is drawn from: for each of some `names`, a value in each series."""

    title: str
    x_label: str
    names: Sequence[str]
    series: Mapping[str, Sequence[float | None]]
    _: KW_ONLY
    in_percent: bool = False


@dataclass(frozen=True, eq=False)
class Explorer:
    """Choices in which the reader may move the cut-off, by name. A medium that cannot do that draws the `figures`."""

    choices: Mapping[str, Choice]
    figures: Sequence[Figure]
    _: KW_ONLY
    shown: Shown = "everywhere"


@dataclass(frozen=True, eq=False)
class TwoHandles:
    """A grey zone whose two cut-offs the reader may move, on a page."""

    choice: Choice
    _: KW_ONLY
    shown: Shown = "full"


@dataclass(frozen=True, eq=False)
class Calculator:
    """A rule by expected gain, which on a page decides one row whose score and amounts the reader types."""

    choice: Choice
    _: KW_ONLY
    shown: Shown = "full"


@dataclass(frozen=True, eq=False)
class LiveCard:
    """A scorecard's rule, which in a workbook adds up one row whose values the reader types."""

    choice: Choice
    _: KW_ONLY
    shown: Shown = "full"


@dataclass(frozen=True)
class Outcomes:
    """Cases by what becomes of them: each outcome's key, count, name and meaning."""

    parts: Sequence[tuple[str, float, str, str]]
    _: KW_ONLY
    shown: Shown = "full"


Block: TypeAlias = Sentence | Table | Figure | Explorer | TwoHandles | Calculator | LiveCard | Outcomes


@dataclass(frozen=True)
class Section:
    """Blocks under a title. Sections of one `part` share a sheet of the workbook.

    If the `source` of the blocks is a generator, its work is done only when a medium shows the section.
    """

    title: str
    source: Iterable[Block]
    _: KW_ONLY
    part: str | None = None
    shown: Shown = "everywhere"

    @cached_property
    def blocks(self) -> Sequence[Block]:
        return list(self.source)


@dataclass(frozen=True, repr=False)
class Report:
    """All that is shown of a result. `to_pandas` and `to_polars` on any of its `tables` give a dataframe."""

    kicker: str
    headline: str
    lead: str
    sections: Sequence[Section]
    _: KW_ONLY
    main_table: str
    main_part: str = "Findings"
    caption: str = ""
    """What a sheet of figures needs under it to stand alone."""
    goal: str = ""
    """What was asked for, where the lead does not say."""
    for_paper: Mapping[str, str] | None = None
    """The captions of what a paper has, by a table's name or as "figure roc". By default it has them all."""

    @property
    def tables(self) -> dict[str, Table]:
        return {block.name: block for each in self.sections for block in each.blocks if isinstance(block, Table)}

    @property
    def figures(self) -> list[Figure]:
        blocks = [block for each in self.sections for block in each.blocks]
        found = (block.figures if isinstance(block, Explorer) else [block] for block in blocks)
        return [each for figures in found for each in figures if isinstance(each, Figure)]

    def table(self, name: str | None = None) -> Table:
        tables, name = self.tables, name or self.main_table
        if name not in tables:
            raise unknown("table", name, tables)
        return tables[name]

    def in_medium(self, medium: Medium) -> Iterator[Section]:
        """The sections with only the blocks, columns and rows that a medium shows."""
        for section in (each for each in self.sections if _shows(each, medium)):
            shown = [block for block in section.blocks if _shows(block, medium)]
            blocks = [block.in_medium(medium) if isinstance(block, Table) else block for block in shown]
            blocks = [block for block in blocks if not isinstance(block, Table) or block.rows]
            if blocks:
                yield replace(section, source=blocks)

    def __repr__(self) -> str:
        return f"<Report with the tables {', '.join(self.tables)}>"


def _shows(item: Block | Section | Column | Row, medium: Medium) -> bool:
    return medium in _MEDIA[item.shown]


def lead_in(text: str) -> Sentence:
    """What a reader needs in order to read the table or figure that follows."""
    return Sentence(text, "aside", shown="full")
