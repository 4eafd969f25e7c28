"""Estimates with their intervals, one to a line."""

from collections.abc import Callable, Sequence

from matplotlib.axes import Axes

from cutwise.core.metrics import METRICS
from cutwise.core.text import percent
from cutwise.render.colours import BLUE, INK
from cutwise.render.plot.frame import TEXT_SIZE, axes_or_new, finish, in_percent
from cutwise.render.plot.lettering import clipped, ems, literal
from cutwise.report.words import in_both_vocabularies, p_value, with_interval
from cutwise.rule.outcome import Outcome
from cutwise.stats.interval import Interval
from cutwise.study import Choice, Comparison
from cutwise.study.two_by_two import TwoByTwo

MOST_LINES = 9
ROOM = 24
"""The ems that a name and its figures share."""


def estimates(choice: Choice | TwoByTwo, ax: Axes) -> Axes:
    names = ("sensitivity", "specificity", "precision", "npv", "accuracy", "flag_rate")
    _shares(
        ax,
        [
            (
                in_both_vocabularies(METRICS[name]) if name == "precision" else METRICS[name].title,
                choice.intervals.get(name),
            )
            for name in names
        ],
    )
    return finish(ax, "At the cut-off", "", "Estimate and 95% interval", "")


def segments(outcomes: Sequence[Outcome], ax: Axes) -> Axes:
    largest = sorted(outcomes, key=lambda each: -each.positives)[:MOST_LINES]
    shown = [each for each in outcomes if each in largest]
    _shares(ax, [(each.name, each.interval_for("sensitivity")) for each in shown])
    x_label = "Estimate and 95% interval"
    if len(shown) < len(outcomes):
        x_label = f"The {len(shown)} of {len(outcomes)} with most positives"
    title = "Found or reviewed" if any(each.reviewed.tp for each in outcomes) else "Sensitivity"
    return finish(ax, f"{title} by segment", "", x_label, "")


def areas(comparison: Comparison, ax: Axes) -> Axes:
    best = sorted(comparison.studies.items(), key=lambda each: -each[1].auc.value)[:MOST_LINES]
    interval_lines(ax, [(name, choice.auc) for name, choice in best], lambda auc: with_interval(auc, "{:.3f}".format))
    ax.set_xlim(-0.02 if min(choice.auc.low for _, choice in best) < 0.4 else 0.39, 1.02)
    x_label = "AUC and 95% interval"
    if len(best) < len(comparison.studies):
        x_label = f"The highest {len(best)} of {len(comparison.studies)} AUCs"
    return finish(ax, "Area under the curve", "", x_label, "")


def differences(comparison: Comparison, ax: Axes) -> Axes:
    clearest = sorted(comparison.differences, key=lambda each: 2 if each.p is None else each.p)[:MOST_LINES]
    for line, each in enumerate(clearest):
        names = f"{clipped(each.first, 6.5)} \N{MINUS SIGN} {clipped(each.second, 6.5)}"
        _line(ax, line, names, each.difference, f"{each.difference.value:z.2f}, {p_value(each.p_holm)}")
        ax.plot([0, 0], [line - 0.1, line + 0.1], color=INK, lw=0.9)
    _frame(ax, len(clearest))
    reach = 1.08 * max(max(-each.difference.low, each.difference.high, 0.01) for each in clearest)
    ax.set_xlim(-reach, reach)
    ax.locator_params(axis="x", nbins=5, steps=[1, 2, 5, 10])
    x_label = "Difference in AUC and 95% interval"
    if len(clearest) < len(comparison.differences):
        x_label = f"The clearest {len(clearest)} of {len(comparison.differences)} pairs"
    title = "Differences (p adjusted)" if len(comparison.differences) > 1 else "Differences"
    return finish(ax, title, "", x_label, "")


def _shares(ax: Axes, shares: Sequence[tuple[str, Interval | None]]) -> None:
    interval_lines(ax, shares, lambda share: with_interval(share, percent))
    ax.set_xlim(-0.02, 1.02)
    in_percent(ax.xaxis)


def interval_lines(ax: Axes, lines: Sequence[tuple[str, Interval | None]], show: Callable[[Interval], str]) -> None:
    for line, (name, interval) in enumerate(lines):
        _line(ax, line, name, interval, show(interval) if interval else "n/a")
    _frame(ax, len(lines))


def _line(ax: Axes, line: int, name: str, interval: Interval | None, figures: str) -> None:
    """The words stand above the interval, so that a long name takes no width from it."""
    for x, side, text in ((0, "left", clipped(name, ROOM - ems(figures))), (1, "right", figures)):
        above = ax.annotate(text, (x, line), (0, 4), ax.get_yaxis_transform(), "offset points")
        literal(above).set(ha=side, va="bottom", size=TEXT_SIZE - 0.5, color=INK)
    if interval:
        ax.plot([interval.low, interval.high], [line, line], color=BLUE, lw=2, solid_capstyle="butt")
        ax.plot(interval.value, line, color=BLUE, marker="o", ms=4.5)


def _frame(ax: Axes, lines: int) -> None:
    axes_or_new(ax).set_yticks(range(lines), [])
    ax.set_ylim(lines - 0.5, -0.75)
    ax.tick_params(axis="y", length=0)
    ax.grid(False, axis="x")
    ax.spines["left"].set_visible(False)
