"""A figure from period to period."""

import numpy as np
from matplotlib.axes import Axes

from cutwise.render.colours import BLUE, INK, ORANGE
from cutwise.render.plot.frame import GREY, Entry, axes_or_new, finish
from cutwise.render.plot.lettering import clipped, ems, literal
from cutwise.render.plot.series import ticked
from cutwise.report.blocks import Timeline

AXIS_EMS = 22


def timeline(line: Timeline, ax: Axes) -> Axes:
    ax, x = axes_or_new(ax), np.arange(len(line.periods))
    values = np.array(line.values, np.float64)
    entries: list[Entry] = []
    for (name, reference), dashes in zip(line.references.items(), (":", "--"), strict=False):
        # Level across each period, so that a single period has a line too.
        across, level = np.column_stack([x - 0.5, x + 0.5]).ravel(), np.repeat(np.array(reference, np.float64), 2)
        entries.append((ax.plot(across, level, color=GREY if dashes == ":" else INK, lw=1, ls=dashes)[0], name))
    for place, ends in enumerate(line.ranges):
        if ends:
            entries.append((ax.plot([place, place], ends, color=BLUE, lw=2, alpha=0.3)[0], "likely range"))
    ax.plot(x, values, color=BLUE, lw=1.2, marker="o", ms=4)
    alarms = np.flatnonzero(line.alarms)
    if len(alarms):
        entries.append((ax.plot(alarms, values[alarms], color=ORANGE, ls="", marker="X", ms=7)[0], "rule broken"))

    names = [clipped(name, 8) for name in line.periods]
    every = int(np.ceil(len(names) * (max(map(ems, names)) + 1) / AXIS_EMS))
    ax.set_xticks(x[::every], names[::every])
    for label in ax.get_xticklabels():
        literal(label)
    ax.set_xlim(-0.5, len(names) - 0.5)
    ticked(ax.yaxis, as_shares=line.kind == "share")
    return finish(ax, line.title, "", clipped(line.column, 22), "", entries)
