"""The figures of a clinical paper: Kaplan-Meier curves, and a forest plot of odds ratios."""

from collections.abc import Sequence
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from cutwise.core.text import amount
from cutwise.model.terms import OddsRatio
from cutwise.render.colours import INK, SERIES
from cutwise.render.plot.forest import MOST_LINES, interval_lines
from cutwise.render.plot.frame import REFERENCE, TEXT_SIZE, Entry, axes_or_new, finish, in_percent
from cutwise.render.plot.lettering import clipped
from cutwise.report.words import with_interval
from cutwise.study import Choice

LINE_OF_COUNTS = 0.075
"""The height of each line of numbers at risk, on the scale of the shares."""


def survival(choice: Choice, ax: Axes) -> Axes:
    """The numbers at risk stand under the curves, in their colours."""
    ax, groups, timing = axes_or_new(ax), choice.here.survival, choice.curve.subject.timing
    assert timing is not None
    marks, entries = groups[0].marks, list[Entry]()
    for line, (group, colour, dashes) in enumerate(zip(groups, SERIES, cycle(("-", "--", "-.")), strict=False), 2):
        shown = group.times <= 1.1 * max(marks[-1], timing.horizon)
        drawn = ax.step(group.times[shown], group.event_free[shown], where="post", color=colour, ls=dashes, lw=1.5)
        entries.append((drawn[0], group.name))
        for mark, count in zip(marks, group.at_risk, strict=True):
            ax.text(mark, -line * LINE_OF_COUNTS, f"{count:,}", color=colour, ha="center", size=TEXT_SIZE - 1.5)
    ax.text(0, -LINE_OF_COUNTS, "At risk", color=INK, ha="center", size=TEXT_SIZE - 1.5)
    entries.append((ax.plot([timing.horizon] * 2, [0, 1], **REFERENCE)[0], "horizon"))
    in_percent(ax.yaxis)
    end = 1.1 * max(marks[-1], timing.horizon)
    ax.set_xticks(marks, list(map(amount, marks.tolist())))
    ax.set(yticks=[0, 0.25, 0.5, 0.75, 1], xlim=(-end / 10, end), ylim=(-(len(groups) + 1.5) * LINE_OF_COUNTS, 1.02))
    ax.grid(False, axis="x")
    return finish(ax, "Kaplan-Meier curves", "", f"Time ({clipped(timing.unit, 12)})", "Without the event", entries)


def odds_ratios(ratios: Sequence[OddsRatio], ax: Axes) -> Axes:
    clearest = sorted(ratios, key=lambda each: each.p)[:MOST_LINES]
    shown = [each for each in ratios if each in clearest]
    interval_lines(ax, [(each.name, each.ratio) for each in shown], lambda ratio: with_interval(ratio, "{:.2f}".format))
    for line in range(len(shown)):
        ax.plot([1, 1], [line - 0.12, line + 0.12], color=INK, lw=0.9)
    ax.set_xscale("log")
    low, high = min(each.ratio.low for each in shown), max(each.ratio.high for each in shown)
    ax.set_xlim(max(min(low, 0.5), 1e-3) / 1.1, min(max(high, 2), 1e3) * 1.1)
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,)))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    x_label = "Odds ratio and 95% interval"
    return finish(
        ax, "Odds ratios", "", x_label if shown == list(ratios) else f"The clearest {len(shown)} of {len(ratios)}", ""
    )
