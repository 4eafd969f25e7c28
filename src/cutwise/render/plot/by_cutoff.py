"""The figures that run along the scale of scores."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from cutwise.core.curve import Curve
from cutwise.core.goals import Cost, Payoff
from cutwise.core.text import amount, exactly, percent
from cutwise.render.colours import BLUE, INK, ORANGE, RATE_COLOURS, SHADE_OPACITY, ZONE_COLOURS
from cutwise.render.plot.frame import (
    GREY,
    POINT,
    REFERENCE,
    RING,
    Drawable,
    Entry,
    about,
    as_choice,
    axes_or_new,
    cutoff_label,
    finish,
    in_percent,
    outcome,
)
from cutwise.render.plot.lettering import clipped
from cutwise.render.plot.series import ticked
from cutwise.render.plot.trace import MOST_POINTS, Trace
from cutwise.report.glossary import ZONE_NAMES
from cutwise.report.words import SIGNS
from cutwise.study import Choice, choose

CROSSING_LINES = {"sensitivity": "-", "specificity": "--", "accuracy": "-."}


def crossing(result: Drawable, ax: Axes | None = None) -> Axes:
    """Accuracy, sensitivity and specificity against the cut-off, with their crossing and the choice marked."""
    choice, ax = as_choice(result), axes_or_new(ax)
    trace, balance = _along_scores(ax, choice), choice.alternatives["balance"]
    marker = "." if trace.scale.is_whole else ""
    entries: list[Entry] = []
    for name, dashes in CROSSING_LINES.items():
        x, y = trace.line(getattr(trace.table.confusion, name))
        entries.append((ax.plot(x, y, color=RATE_COLOURS[name], ls=dashes, lw=1.5, marker=marker)[0], name))
    entries.append(_mark(ax, trace, choice))
    if choice.cutoff is not None and (interval := choice.interval):
        low, high = trace.on_axis(np.array([interval.low, interval.high]))
        entries.append((ax.axvspan(low, high, color=GREY, alpha=0.16, lw=0), "its 95% interval"))
    if balance.cutoff is not None:
        level = (balance.confusion.sensitivity + balance.confusion.specificity) / 2
        (ring,) = ax.plot(trace.on_axis(balance.cutoff), level, **RING)
        entries.append((ring, "crossing"))
    ax.set_ylim(-0.02, 1.02)
    in_percent(ax.yaxis)
    x_label, subtitle = _score_label(trace, "Cut-off on "), about(choice.curve, choice)
    return finish(ax, "The trade-off", subtitle, x_label, "Share classed rightly", entries)


def precision_recall_crossing(result: Drawable, ax: Axes | None = None) -> Axes:
    """Precision and recall against the cut-off. They meet where as many rows are flagged as are positive."""
    choice, ax = as_choice(result), axes_or_new(ax)
    trace, meeting = (
        _along_scores(ax, choice, MOST_POINTS // 4),
        choose(choice.curve, "prevalence", prevalence=choice.prevalence),
    )
    at = trace.table.confusion
    styles = {"precision (PPV)": (at.precision, BLUE, "--"), "recall (sensitivity)": (at.sensitivity, ORANGE, "-")}
    entries: list[Entry] = [
        (ax.plot(*trace.line(values), color=colour, ls=dashes, lw=1.5)[0], name)
        for name, (values, colour, dashes) in styles.items()
    ]
    if meeting.cutoff is not None:
        (ring,) = ax.plot(trace.on_axis(meeting.cutoff), meeting.confusion.f1, **RING)
        entries.append((ring, f"crossing at {exactly(meeting.cutoff)}: {percent(meeting.confusion.f1)}"))
    ax.set_ylim(-0.02, 1.02)
    in_percent(ax.yaxis)
    return finish(
        ax, "Precision and recall by cut-off", about(choice.curve), _score_label(trace, "Cut-off on "), "", entries
    )


def payoff(result: Drawable, ax: Axes | None = None, *, amounts: Payoff | None = None) -> Axes:
    """The total cost or value against the cut-off.

    `amounts` is a `Cost` or a `Value`. By default it is the choice's goal, or failing that 1 for each error.
    """
    choice, ax = as_choice(result), axes_or_new(ax)
    trace = _along_scores(ax, choice)
    amounts = amounts or (choice.goal if isinstance(choice.goal, Payoff) else Cost(fp=1, fn=1))
    x, y = trace.line(amounts.metric(trace.table.confusion))
    (line,) = ax.plot(x, y, color=BLUE, lw=1.6, marker="." if trace.scale.is_whole else "")
    entries: list[Entry] = [(line, f"{amounts.name} with {amounts.terms}")]
    marked = None if isinstance(result, Curve) else choice
    if marked:
        total = amounts.metric(choice.confusion)
        ax.plot(trace.on_axis(choice.cutoff), total, color=INK, **POINT)
        entries.append((_mark(ax, trace, choice)[0], f"{cutoff_label(choice)}: {amount(total)}"))
    if choice.criterion and choice.limits:
        x, barred = trace.line(1.0 - choice.criterion.problem.allows(trace.table.confusion))
        edges = np.append(True, np.diff(barred) != 0) | np.append(np.diff(barred) != 0, True)
        shade = ax.fill_between(
            x[edges], barred[edges], step="mid", transform=ax.get_xaxis_transform(), color=GREY, alpha=0.16, lw=0
        )
        entries.append((shade, f"ruled out by {' and '.join(map(str, choice.limits))}"))
    if y.min() < 0 < y.max():
        ax.axhline(0, **REFERENCE)
    ticked(ax.yaxis, as_shares=False)
    title, x_label = amounts.name.capitalize(), _score_label(trace, "Cut-off on ")
    return finish(ax, title, about(choice.curve, marked), x_label, f"Total {amounts.name}", entries)


def distributions(result: Drawable, ax: Axes | None = None) -> Axes:
    """The scores of the positives above the line and of the negatives below it, each as shares of its class."""
    choice, ax = as_choice(result), axes_or_new(ax)
    trace, curve = _along_scores(ax, choice), choice.curve
    bins = int(np.clip(2.5 * curve.subject.rows**0.4, 10, 40))
    edges = trace.scale.bin_edges(bins, float(trace.on_axis(choice.cutoff)))
    inner, ends = curve.table(edges[1:-1]).confusion, (1, 0)[:: curve.subject.sign]
    edges = trace.on_axis(edges)
    entries: list[Entry] = []
    classes = (
        (inner.sensitivity, 1, ORANGE, f"{outcome(curve)} ({amount(curve.positives)})"),
        (inner.fpr, -1, BLUE, f"the others ({amount(curve.negatives)})"),
    )
    for flagged, side, colour, label in classes:
        heights = side * np.abs(np.diff([ends[0], *flagged, ends[1]]))
        bars = ax.bar(edges[:-1], heights, np.diff(edges), align="edge", color=colour, ec="white", lw=0.4)
        entries.append((bars[0], label))
    marked = None if isinstance(result, Curve) else choice
    if marked:
        start, end = float(trace.between_bars(marked.cutoff)), float(trace.on_axis(None))
        entries.append((ax.axvline(start, color=INK, lw=1), cutoff_label(marked)))
        entries.append(_shade(ax, "yes", start, end))
    ax.axhline(0, color=GREY, lw=0.8)
    ax.use_sticky_edges = False
    in_percent(ax.yaxis)
    ax.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{round(100 * abs(share), 6):g}%"))
    subtitle = about(curve, marked)
    return finish(ax, "Scores by class", subtitle, _score_label(trace), "Share of the class", entries)


def zones(choice: Choice, ax: Axes | None = None) -> Axes:
    """The scores of each class, with a grey zone between the two cut-offs."""
    ax, curve = distributions(choice.curve, ax), choice.curve
    trace = Trace.of(curve, choice.single.points(2))
    low, high = (float(trace.between_bars(each)) for each in choice.cutoffs.values())
    entries = [_shade(ax, "review", low, high), _shade(ax, "yes", high, float(trace.on_axis(None)))]
    return finish(ax, "The three zones", about(curve), _score_label(trace), "Share of the class", entries)


def _shade(ax: Axes, zone: str, start: float, end: float) -> Entry:
    span = ax.axvspan(start, end, color=ZONE_COLOURS[zone], alpha=SHADE_OPACITY, lw=0, zorder=0, gid="flagged")
    return span, ZONE_NAMES[zone]


def _along_scores(ax: Axes, choice: Choice, most: int = MOST_POINTS) -> Trace:
    trace = Trace.of(choice.curve, choice.points(most))
    trace.scale.apply(ax)
    if levels := choice.curve.subject.levels:
        ax.set_xticks(
            range(1, len(levels) + 1), [clipped(each, 20 / (len(levels) + 1)) for each in levels], parse_math=False
        )
    return trace


def _mark(ax: Axes, trace: Trace, choice: Choice) -> Entry:
    line = ax.axvline(float(trace.on_axis(choice.cutoff)), color=INK, lw=1, clip_on=False)
    return line, cutoff_label(choice)


def _score_label(trace: Trace, prefix: str = "") -> str:
    subject = trace.table.subject
    remarks = [
        remark for remark, applies in ((SIGNS[subject.operator], prefix), ("log scale", trace.scale.is_log)) if applies
    ]
    label = prefix + clipped(subject.score, 10 if prefix else 17)
    return f"{label} ({', '.join(remarks)})" if remarks else label
