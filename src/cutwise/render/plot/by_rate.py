"""The curves that set one rate against another."""

from itertools import product
from typing import Any

from matplotlib.axes import Axes

from cutwise.core.curve import Curve
from cutwise.core.text import percent
from cutwise.render.colours import AMBER, BLUE, GREEN, INK, ORANGE, PINK, SKY
from cutwise.render.plot.frame import (
    LINE_ROOM,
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
    outcome,
    unit_square,
)
from cutwise.render.plot.lettering import clipped, ems
from cutwise.render.plot.trace import MOST_POINTS
from cutwise.report.words import with_interval
from cutwise.study import Choice, Comparison

_HUES = (BLUE, ORANGE, GREEN, PINK, AMBER, SKY, INK)
_DASHES = ("-", (0, (4, 1.2)), (0, (1.2, 1)))
CURVE_STYLES: list[dict[str, Any]] = [
    {"color": hue, "ls": _DASHES[(turn + index) % 3]} for turn, (index, hue) in product(range(3), enumerate(_HUES))
]


def roc(result: Drawable | Comparison, ax: Axes | None = None) -> Axes:
    """The ROC curve with the diagonal, the AUC and the chosen point; or a comparison's curves, overlaid.

    Curves that are drawn on the same axes take different colours and share the legend.
    """
    if isinstance(result, Comparison):
        ax = axes_or_new(ax)
        most = max(MOST_POINTS * 3 // len(result.curves), 200)
        few = len(result.curves) <= len(_HUES)
        entries = [_curve(ax, choice, name, most, may_wrap=few) for name, choice in result.studies.items()]
        first = next(iter(result.curves.values()))
        subtitle = f"{about(first)}, by {clipped(result.by, 11)}" if result.by else f"For {outcome(first)}"
    elif isinstance(result, Choice) and not result.recipe.is_simple:
        ax, subtitle = axes_or_new(ax), about(result.curve)
        points = {
            "this rule": (result.confusion, {"color": INK, **POINT}),
            "one cut-off": (result.single.confusion, RING),
        }
        if result.policy.reviews:
            points["with the grey zone as positive"] = result.here.passed, {"color": GREEN, **POINT}
        entries = [_curve(ax, result.single, result.curve.subject.score, MOST_POINTS), *_additions(ax, result)]
        entries += [(ax.plot(at.fpr, at.sensitivity, **style)[0], name) for name, (at, style) in points.items()]
    else:
        choice, ax = as_choice(result), axes_or_new(ax)
        marked = None if isinstance(result, Curve) else choice
        entries = [_curve(ax, choice, choice.curve.subject.score, MOST_POINTS), *_additions(ax, choice)]
        if marked:
            at = marked.confusion
            label = f"{cutoff_label(marked)}:\nsensitivity {percent(at.sensitivity)}, "
            label += f"specificity {percent(at.specificity)}"
            entries.append((ax.plot(at.fpr, at.sensitivity, color=INK, **POINT)[0], label))
        subtitle = about(choice.curve, marked)
    ax.plot([0, 1], [0, 1], **REFERENCE)
    unit_square(ax)
    x = "False positive rate (1 \N{MINUS SIGN} specificity)"
    return finish(ax, "ROC curve", subtitle, x, "Sensitivity (true positive rate)", entries)


def _curve(ax: Axes, choice: Choice, name: str, most: int, *, may_wrap: bool = True) -> Entry:
    drawn = sum(line.get_gid() == "roc" for line in ax.lines)
    at = choice.curve.landmarks(most, [choice.cutoff]).confusion()
    (line,) = ax.plot(at.fpr, at.sensitivity, lw=1.7, gid="roc", **CURVE_STYLES[drawn % len(CURVE_STYLES)])
    area = f": AUC {with_interval(choice.auc, '{:.3f}'.format)}"
    name = clipped(name, LINE_ROOM - 1 if may_wrap else LINE_ROOM - ems(area))
    return line, name + (area if ems(name + area) <= LINE_ROOM else area.replace(" ", "\n", 1))


def _additions(ax: Axes, choice: Choice) -> list[Entry]:
    entries: list[Entry] = []
    if band := choice.band:
        colour = ax.lines[-1].get_color()
        area = ax.fill_between(band.fpr, band.low, band.high, color=colour, alpha=0.16, lw=0)
        entries.append((area, "95% pointwise band"))
    if smooth := choice.smooth_curve:
        at = smooth.keeping(smooth.spread(MOST_POINTS // 2)).confusion()
        entries.append((ax.plot(at.fpr, at.sensitivity, color=GREEN, lw=1.3, ls="--")[0], "smoothed"))
    if (test := choice.on_test) and test.curve and test.auc:
        at = test.curve.landmarks(MOST_POINTS, [choice.single.cutoff]).confusion()
        (line,) = ax.plot(at.fpr, at.sensitivity, color=ORANGE, lw=1.2, ls="-.")
        ax.plot(test.confusion.fpr, test.confusion.sensitivity, color=ORANGE, **POINT)
        entries.append((line, f"test rows: AUC {with_interval(test.auc, '{:.3f}'.format)}"))
    if part := choice.partial:
        if part.over == "specificity":
            span = ax.axvspan(1 - part.high, 1 - part.low, color=AMBER, alpha=0.13, lw=0)
        else:
            span = ax.axhspan(part.low, part.high, color=AMBER, alpha=0.13, lw=0)
        entries.append((span, f"partial AUC {part.raw:.3f} (McClish {part.mcclish:.3f})"))
    return entries


def precision_recall(result: Drawable, ax: Axes | None = None) -> Axes:
    """Precision against recall, in the steps whose area is the average precision."""
    choice, ax = as_choice(result), axes_or_new(ax)
    marked = None if isinstance(result, Curve) else choice
    at, assumed = choice.points(MOST_POINTS).confusion, choice.prevalence
    at = at[at.tp + at.fp > 0]
    recall, precision = [0, *at.sensitivity], [at.precision[0], *at.precision]
    (line,) = ax.plot(recall, precision, color=BLUE, lw=1.5, drawstyle="steps-pre")
    label = f"average precision {choice.curve.average_precision:.3f}"
    entries: list[Entry] = [
        (line, label if assumed is None else "at the assumed prevalence"),
        (ax.axhline(precision[-1], **REFERENCE), f"flagging at random: {percent(precision[-1])}"),
    ]
    if marked and (chosen := marked.confusion).precision is not None:
        (point,) = ax.plot(chosen.sensitivity, chosen.precision, color=INK, **POINT)
        entries.append((point, f"{cutoff_label(marked)}: precision {percent(chosen.precision)}"))
    unit_square(ax)
    subtitle = about(choice.curve, marked)
    return finish(ax, "Precision and recall", subtitle, "Recall (sensitivity)", "Precision", entries)
