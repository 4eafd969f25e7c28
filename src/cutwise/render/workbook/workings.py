"""What the live sheet rests on: the tally, and the tables that are worked out from it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from xlsxwriter.utility import quote_sheetname, xl_rowcol_to_cell

from cutwise.core.decimals import grid, round_step
from cutwise.core.goals import Cost, Payoff
from cutwise.core.metrics import COUNTS, METRICS, Confusion
from cutwise.core.table import Table
from cutwise.core.tally import Tally
from cutwise.render.workbook import styles
from cutwise.render.workbook.formulas import Formulas, too_close
from cutwise.render.workbook.sheets import Cell, Sheet
from cutwise.render.workbook.styles import Style
from cutwise.report.words import capitalised
from cutwise.study import Choice

MOST_SCORES = 10_000
MOST_TIES = 100
CHART_POINTS = 200
NOBODY = "nobody"
WORKING_SHEETS = ("Table", "Tally", "Chart data")
TABLE_FIGURES = {
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity (TPR)",
    "specificity": "Specificity",
    "fpr": "FPR",
    "precision": "Precision",
}
TABLE_COLUMNS = ("cutoff", *COUNTS, *TABLE_FIGURES, "total")
FIRST_ROW = 4
"""Where each working sheet's numbers start: under a title, a paragraph, a gap and a header."""


@dataclass(frozen=True, eq=False)
class Workings:
    """One choice's sheets. With `local_names` its names hold on these alone, so a workbook can have several."""

    choice: Choice
    front: Sheet
    table_sheet: Sheet
    tally_sheet: Sheet
    chart_sheet: Sheet
    most_scores: int
    local_names: bool = False

    @cached_property
    def span(self) -> tuple[float, float]:
        """The cut-offs that the charts cover."""
        cutoffs = [*self.choice.table.cutoffs.tolist(), self.choice.cutoff]
        ends = [each for each in cutoffs if each is not None]
        return min(ends), max(ends)

    @cached_property
    def points(self) -> Table:
        """Within the span, since a point far beyond an axis draws stray lines."""
        points, (low, high) = self.choice.points(CHART_POINTS), self.span
        return points[~((points.cutoffs < low) | (points.cutoffs > high))]

    @cached_property
    def _named_cutoffs(self) -> list[float]:
        tables = (self.points, self.choice.ties[:MOST_TIES])
        cutoffs = [*self.choice.named_cutoffs, *(cutoff for table in tables for cutoff, _ in table)]
        return [each for each in cutoffs if each is not None]

    @cached_property
    def tally(self) -> Tally:
        curve, kept = self.choice.curve, self._named_cutoffs
        if curve.is_complete and len(curve.tally) > self.most_scores:
            # People type round numbers, so about a thousand of those stay exact too.
            low, high = curve.score_range
            kept = [*kept, *grid(low, high, round_step(low / 100, high / 100)).tolist()]
        return curve.landmarks(self.most_scores, kept)

    @property
    def is_thinned(self) -> bool:
        return bool(self.tally.wide.any())

    @cached_property
    def formulas(self) -> Formulas:
        subject, goal = self.choice.curve.subject, self.choice.goal
        scores = subject.sign * self.choice.curve.as_decimals(np.union1d(self.tally.low, self.tally.high))
        return Formulas(
            subject.operator,
            goal if isinstance(goal, Payoff) else Cost(fp=1, fn=1),
            too_close(scores, np.array(self._named_cutoffs)),
        )

    @property
    def count_style(self) -> Style:
        return styles.amounts(self.tally.positives + self.tally.negatives)

    @cached_property
    def total_style(self) -> Style:
        return styles.money(self.formulas.payoff.metric(self.points.confusion).tolist())

    @property
    def notes(self) -> Iterator[str]:
        if self.is_thinned:
            yield (
                f"There are too many distinct scores to list, so the sheet {self.tally_sheet.name} groups them into "
                f"{len(self.tally):,} ranges with exact counts. Every optimum and every cut-off in the tables lies "
                "between two ranges. One that you type inside a range gives way to the next stricter one, shown as "
                "the cut-off in effect."
            )
        if self.formulas.magnified:
            yield (
                "Some scores differ from each other, or from a round number, only past the 15 digits that a "
                "spreadsheet compares. So the formulas first take 0.999 of the cut-off from both sides, which "
                "brings the last digits into view. Excel keeps only 15 digits of a cut-off that you type."
            )
        if ((self.tally.low != 0) & (np.abs(self.tally.low) < np.finfo(float).tiny)).any():
            yield "Some scores are nearer to 0 than 2.2E-308, and a spreadsheet may take those for 0."

    def define(self, name: str, cells: str) -> None:
        users = (self.front, self.table_sheet, self.chart_sheet)
        for scope in [f"{quote_sheetname(each.name)}!" for each in users] if self.local_names else [""]:
            self.front.book.raw.define_name(scope + name, cells)

    def plotted(self, column: str, *, with_nobody: bool = False) -> str:
        """A column of the chart data, whose first row flags nobody and so has no number for a cut-off."""
        skipped = int(not with_nobody)
        return self.chart_sheet.range(FIRST_ROW + skipped, TABLE_COLUMNS.index(column), len(self.points) - skipped)

    def write(self) -> None:
        self._write_tally()
        self._write_table(
            self.table_sheet,
            self.choice.table,
            "The cut-off table",
            "Each row is worked out from the tally by formulas. Click a cell to read its own.",
        )
        self._write_table(
            self.chart_sheet,
            self.points,
            "The points behind the charts",
            "The cut-off table in finer steps, from flagging nobody to flagging everybody.",
        )

    def _write_tally(self) -> None:
        sheet, tally, curve = self.tally_sheet, self.tally, self.choice.curve
        subject = curve.subject
        columns = [
            ("Scores", subject.sign * curve.as_decimals(tally.low) + 0.0, styles.NUMBER),
            ("Positives", tally.steps[0], self.count_style),
            ("Negatives", tally.steps[1], self.count_style),
        ]
        about = f"Each distinct value of {subject.score}, with its rows that have {subject.outcome} and the others."
        if self.is_thinned:
            columns.insert(0, ("Range_starts", subject.sign * curve.as_decimals(tally.high) + 0.0, styles.NUMBER))
            columns.append(("Range_cutoffs", curve.rows(tally).cutoffs[1:], styles.NUMBER))
            about = (
                f"Ranges of {subject.score}, each running from Range_starts to Scores, with the rows that have "
                f"{subject.outcome} and the others. Range_cutoffs flags a range and all those above it."
            )
        sheet.raw.set_portrait()
        sheet.begin("The tally", [22] * len(columns))
        weights = " The counts are sums of weights." if tally.weighted else ""
        sheet.paragraph(f"{about}{weights} Formulas call each column by its heading.", styles.ASIDE)
        sheet.row = FIRST_ROW - 1
        rows = zip(*(values.tolist() for _, values, _ in columns), strict=True)
        sheet.long_table([(name, style) for name, _, style in columns], rows)
        for column, (name, _, _) in enumerate(columns):
            self.define(name, sheet.range(FIRST_ROW, column, len(tally)))

    def _write_table(self, sheet: Sheet, table: Table, title: str, about: str) -> None:
        subject = table.subject
        columns = [
            (f"Cut-off ({subject.operator})", styles.NUMBER | styles.BOLD),
            *((outcome.upper(), self.count_style) for outcome in COUNTS),
            *((heading, styles.of_metric(METRICS[name])) for name, heading in TABLE_FIGURES.items()),
            (capitalised(self.formulas.payoff.name), self.total_style),
        ]
        sheet.begin(title, [14] * len(columns))
        rule = f"A row is flagged as {subject.outcome} when {subject.score} {subject.operator} the cut-off."
        sheet.paragraph(f"{rule} {about}", styles.ASIDE)
        sheet.row = FIRST_ROW - 1
        sheet.long_table(columns, (self._table_row(row, *each) for row, each in enumerate(table, FIRST_ROW)))

    def _table_row(self, row: int, cutoff: float | None, at: Confusion) -> list[Cell]:
        cells = {outcome: xl_rowcol_to_cell(row, TABLE_COLUMNS.index(outcome)) for outcome in COUNTS}
        return [
            NOBODY if cutoff is None else cutoff,
            *self.formulas.counts(xl_rowcol_to_cell(row, 0), cells, at).values(),
            *(self.formulas.figure(name, cells, at) for name in TABLE_FIGURES),
            self.formulas.total(cells, at),
        ]
