"""Native charts. Their titles are fixed, and a name of the user's reaches them only by way of a cell."""

from collections.abc import Sequence
from typing import Any

from cutwise.render.colours import RATE_COLOURS, SERIES
from cutwise.render.workbook import styles
from cutwise.render.workbook.formulas import NAMED_COUNTS
from cutwise.render.workbook.sheets import Cell, Formula, Sheet
from cutwise.render.workbook.workings import FIRST_ROW, TABLE_COLUMNS, Workings

WIDTH, HEIGHT = 370, 350
_FONT = {"name": styles.FONT, "size": 9, "color": styles.GREY, "bold": False}
_SHARES = {"min": 0, "max": 1, "major_unit": 0.2, "num_format": "0%"}


def add_live_charts(work: Workings, row: int, column: int) -> None:
    sheet, auc, payoff = work.front, work.choice.auc, work.formulas.payoff
    cutoffs = _cutoff_axis(work)
    marks = _write_marks(work, cutoffs["max" if work.choice.curve.subject.sign > 0 else "min"])

    roc = _roc_chart(sheet, f"ROC curve (AUC {auc.value:.3f})", [(work, "ROC curve")])
    _add_point(roc, marks["fpr"], marks["sensitivity"])

    lines = _chart(sheet, "The trade-off", cutoffs, _SHARES)
    for name, colour in RATE_COLOURS.items():
        _add_line(lines, name.title(), work.plotted("cutoff"), work.plotted(name), color=colour)
    _add_line(lines, "Cut-off", marks["line"], marks["height"], color=styles.INK, width=1)
    lines.set_legend({"position": "bottom", "font": _FONT, "delete_series": [len(RATE_COLOURS)]})

    money = _chart(sheet, f"Total {payoff.name}", cutoffs, {"num_format": work.total_style["num_format"]})
    _add_line(money, payoff.name.title(), work.plotted("cutoff"), work.plotted("total"), color=styles.NAVY)
    _add_point(money, marks["cut-off"], marks["total"])
    money.set_legend({"none": True})

    _place(sheet, roc, row, column, (0, 0, WIDTH, HEIGHT))
    _place(sheet, lines, row, column, (WIDTH + 6, 0, WIDTH, HEIGHT))
    _place(sheet, money, row, column, (0, HEIGHT + 6, 2 * WIDTH + 6, 220))


def add_overlay(sheet: Sheet, curves: Sequence[tuple[Workings, str]]) -> None:
    """Every ROC curve on one chart, under the last row. Each name is the address of a cell."""
    chart = _roc_chart(sheet, "ROC curves", curves)
    chart.set_legend({"position": "right", "font": _FONT, "delete_series": [0]})
    _place(sheet, chart, sheet.row + 1, 0, (0, 0, 600, 385))


def _cutoff_axis(work: Workings) -> dict[str, Any]:
    low, high = work.span
    margin = (abs(low) / 2 or 1) if low == high else 0
    name = f"Cut-off ({work.choice.operator})"
    return {"name": name, "min": low - margin, "max": high + margin, "num_format": "General"}


def _write_marks(work: Workings, strictest: float) -> dict[str, str]:
    """The cells that move the markers, beside the chart data. Flagging nobody is drawn at the axis's end."""
    sheet, choice, first = work.chart_sheet, work.choice, len(TABLE_COLUMNS) + 1
    name = "In_effect" if work.is_thinned else "Cutoff"
    position = Formula(
        f"IF(ISNUMBER({name}),{name},{strictest:.15G})", strictest if choice.cutoff is None else choice.cutoff
    )
    columns: dict[str, list[Cell]] = {
        "line": [position, position],
        "height": [0, 1],
        "cut-off": [position],
        "fpr": [work.formulas.figure("fpr", NAMED_COUNTS, choice.confusion)],
        "sensitivity": [work.formulas.figure("sensitivity", NAMED_COUNTS, choice.confusion)],
        "total": [work.formulas.total(NAMED_COUNTS, choice.confusion)],
    }
    sheet.raw.set_column(first, first + len(columns), 18)
    for column, (heading, cells) in enumerate(columns.items(), first):
        sheet.put(FIRST_ROW - 1, column, f"Marker {heading}", styles.HEADER | styles.RIGHT)
        for row, cell in enumerate(cells, FIRST_ROW):
            sheet.put(row, column, cell, styles.NUMBER)
    return {
        heading: sheet.range(FIRST_ROW, column, len(cells))
        for column, (heading, cells) in enumerate(columns.items(), first)
    }


def _roc_chart(sheet: Sheet, title: str, curves: Sequence[tuple[Workings, str]]) -> Any:
    x, y = {"name": "False positive rate (FPR)"}, {"name": "Sensitivity (TPR)"}
    chart = _chart(sheet, title, _SHARES | x, _SHARES | y)
    diagonal = curves[0][0].plotted("fpr", with_nobody=True)
    _add_line(chart, "Chance", diagonal, diagonal, color="#9AA5B1", width=0.75)
    for index, (work, name) in enumerate(curves):
        lap, colour = divmod(index, len(SERIES))
        fpr, tpr = (work.plotted(each, with_nobody=True) for each in ("fpr", "sensitivity"))
        dashes = ("solid", "dash", "round_dot")[lap % 3]
        _add_line(chart, name, fpr, tpr, color=SERIES[colour], dash_type=dashes)
    chart.set_legend({"position": "bottom", "font": _FONT})
    return chart


def _chart(sheet: Sheet, title: str, x: dict[str, Any], y: dict[str, Any]) -> Any:
    chart = sheet.book.raw.add_chart({"type": "scatter", "subtype": "straight"})
    chart.set_title({"name": title, "name_font": _FONT | {"size": 11, "bold": True, "color": styles.NAVY}})
    faint = {"color": styles.FAINT, "width": 0.5}
    axis = {"name_font": _FONT, "num_font": _FONT, "line": faint, "label_position": "low"}
    chart.set_x_axis(axis | x)
    chart.set_y_axis(axis | {"major_gridlines": {"visible": True, "line": faint}} | y)
    chart.set_chartarea({"border": faint})
    return chart


def _add_line(chart: Any, name: str, x: str, y: str, **line: Any) -> None:
    chart.add_series({"name": name, "categories": x, "values": y, "line": {"width": 1.75} | line})


def _add_point(chart: Any, x: str, y: str) -> None:
    paint = {"color": RATE_COLOURS["sensitivity"]}
    marker = {"type": "circle", "size": 9, "fill": paint, "border": paint}
    line = paint | {"none": True}
    chart.add_series({"name": "Cut-off", "categories": x, "values": y, "marker": marker, "line": line})


def _place(sheet: Sheet, chart: Any, row: int, column: int, box: tuple[int, int, int, int]) -> None:
    left, top, width, height = box
    chart.set_size({"width": width, "height": height})
    options = {"x_offset": left, "y_offset": top, "object_position": 2}
    sheet.raw.insert_chart(row, column, chart, options)
