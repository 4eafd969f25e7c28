"""Figures of plain series: lines against a number, and dots against names."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, MaxNLocator

from cutwise.render.colours import INK, SERIES
from cutwise.render.plot.frame import REFERENCE, TEXT_SIZE, Entry, axes_or_new, finish, in_percent
from cutwise.render.plot.lettering import clipped, literal
from cutwise.render.plot.scale import short_number
from cutwise.report.blocks import Dots, Lines

MOST_DOTS = 30


def lines(drawn: Lines, ax: Axes | None, subtitle: str = "") -> Axes:
    ax = axes_or_new(ax)
    entries: list[Entry] = [
        (ax.plot(*points, color=colour, ls=dashes, lw=1.6)[0], name)
        for (name, points), colour, dashes in zip(drawn.series.items(), SERIES, cycle(("-", "--", "-.")), strict=False)
    ]
    if drawn.band:
        places = next(iter(drawn.series.values()))[0]
        entries.append((ax.fill_between(places, *drawn.band, color=SERIES[0], alpha=0.15, lw=0), "95% interval"))
    entries += [(ax.plot(*points, **REFERENCE)[0], name) for name, points in drawn.references.items()]
    entries += [(ax.axvline(place, color=INK, lw=1), name) for name, place in drawn.marks.items()]
    ticked(ax.xaxis, as_shares="x" in drawn.in_percent)
    ticked(ax.yaxis, as_shares="y" in drawn.in_percent)
    return finish(ax, drawn.title, subtitle, clipped(drawn.x_label, 24), clipped(drawn.y_label, 24), entries)


def dots(drawn: Dots, ax: Axes) -> Axes:
    ax, names = axes_or_new(ax), drawn.names[:MOST_DOTS]
    entries: list[Entry] = []
    for (name, values), colour, marker in zip(drawn.series.items(), SERIES, cycle("osD"), strict=False):
        places = np.array(values[:MOST_DOTS], np.float64)
        entries.append(
            (ax.plot(places, range(len(names)), color=colour, ls="", marker=marker, ms=4.5, alpha=0.85)[0], name)
        )
    size = TEXT_SIZE if len(names) < 16 else 6
    ax.set_yticks(range(len(names)), [clipped(name, 80 / size) for name in names], size=size)
    for label in ax.get_yticklabels():
        literal(label)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ticked(ax.xaxis, as_shares=drawn.in_percent)
    rest = f" (the first {len(names)} of {len(drawn.names):,})" if len(names) < len(drawn.names) else ""
    return finish(ax, drawn.title, "", drawn.x_label + rest, "", entries)


def ticked(axis: Axis, *, as_shares: bool) -> None:
    if as_shares:
        in_percent(axis)
    else:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda value, _: short_number(float(f"{value:.10g}"))))
