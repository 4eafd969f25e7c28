"""The figures for scores that are probabilities."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from cutwise.core.curve import Curve
from cutwise.render.colours import BLUE, INK, ORANGE
from cutwise.render.plot.frame import REFERENCE, Drawable, Entry, about, as_choice, axes_or_new, cutoff_label, finish
from cutwise.render.plot.scale import short_number
from cutwise.stats.calibration import require_probabilities
from cutwise.study import Choice


def calibration(result: Drawable, ax: Axes | None = None) -> Axes:
    """The share of positives against the predicted probability. A dot is a pool of rows, sized by their number."""
    choice = result if isinstance(result, Choice) else as_choice(result)
    require_probabilities(choice.test or choice.curve)
    ax, pools = axes_or_new(ax), choice.calibration
    assert pools is not None
    x, y = np.column_stack([pools.low, pools.high]).ravel(), np.repeat(pools.observed, 2)
    (line,) = ax.plot(x, y, color=BLUE, lw=0.7 if pools.smooth else 1.3)
    largest = np.argsort(pools.rows, kind="stable")[-60:]
    areas = 3 + 45 * pools.rows[largest] / pools.rows.max()
    ax.scatter(pools.predicted[largest], pools.observed[largest], areas, color=BLUE, alpha=0.55, lw=0)
    (diagonal,) = ax.plot([0, 1], [0, 1], **REFERENCE)
    wide, tall = (1.0 if max(x[-1], y[-1]) > 0.5 and x[-1] > 0.2 else end or 1.0 for end in (x[-1], y[-1]))
    ax.set(xlim=(-0.02 * wide, 1.02 * wide), ylim=(-0.02 * tall, 1.02 * tall))
    _in_short_numbers(ax)
    entries: list[Entry] = [(line, f"isotonic curve; Brier score {pools.brier:.3g}"), (diagonal, "perfect")]
    if smooth := pools.smooth:
        ax.fill_between(smooth.predicted, smooth.low, smooth.high, color=ORANGE, alpha=0.15, lw=0)
        entries.append(
            (ax.plot(smooth.predicted, smooth.observed, color=ORANGE, lw=1.6)[0], "smooth, with its 95% band")
        )
    return finish(
        ax, _titled("Calibration", choice), about(choice.curve), "Predicted probability", "Observed share", entries
    )


def decision_curve(result: Drawable, ax: Axes | None = None) -> Axes:
    """The net benefit of flagging by the score, beside that of flagging everybody and nobody."""
    choice = result if isinstance(result, Choice) else as_choice(result)
    require_probabilities(choice.test or choice.curve)
    ax, benefit = axes_or_new(ax), choice.decision_curve
    assert benefit is not None
    x = benefit.thresholds
    entries: list[Entry] = [
        (ax.plot(x, benefit.net_benefit, color=BLUE, lw=1.6)[0], "treat by the score"),
        (ax.plot(x, benefit.flag_everybody, color=ORANGE, lw=1.2, ls="--")[0], "treat all"),
        (ax.axhline(0, **REFERENCE), "treat none"),
    ]
    marked = None if isinstance(result, Curve) or not choice.recipe.is_simple else choice
    if marked and marked.cutoff is not None and 0 <= marked.cutoff <= 1:
        entries.append((ax.axvline(marked.cutoff, color=INK, lw=1), cutoff_label(marked)))
    most = choice.calibration.prevalence if choice.calibration else 1
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.2 * most, 1.05 * most))
    _in_short_numbers(ax)
    x_label, y_label = "Threshold probability", "Net benefit"
    return finish(ax, _titled("Decision curve", choice), about(choice.curve, marked), x_label, y_label, entries)


def _titled(title: str, choice: Choice) -> str:
    return f"{title}, on the test rows" if choice.test else title


def _in_short_numbers(ax: Axes) -> None:
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(6 if axis.get_view_interval()[1] > 0.02 else 4, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda value, _: short_number(float(f"{value:.10g}"))))
