"""What one feature adds to a model's log odds."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from cutwise.core.errors import CutwiseError, unknown
from cutwise.model.fit import Fit
from cutwise.model.terms import Shape
from cutwise.render.colours import BLUE, ORANGE
from cutwise.render.plot.frame import REFERENCE, TEXT_SIZE, Entry, axes_or_new, finish
from cutwise.render.plot.lettering import clipped, literal
from cutwise.render.plot.scale import short_number

MOST_LEVELS = 10
Y_LABEL = "Added to the log odds"


def effect(fit: Fit, feature: str, ax: Axes | None = None) -> Axes:
    """What a feature adds to the log odds, at each of its values."""
    if not isinstance(fit, Fit):
        raise CutwiseError(f"Pass a fit to draw, not a {type(fit).__name__}.")
    shapes = {each.feature: each for each in fit.effects}
    if feature not in shapes:
        raise unknown("feature in the model called", feature, shapes)
    return of_shape(shapes[feature], ax)


def of_shape(shape: Shape, ax: Axes | None = None) -> Axes:
    ax, title = axes_or_new(ax), clipped(shape.feature, 18)
    if isinstance(shape.places[0], str):
        return finish(ax, title, "", _levels(shape, ax), "")
    entries: list[Entry] = []
    ax.axhline(0, **REFERENCE)
    ax.plot(shape.places, shape.log_odds, color=BLUE, lw=1.8, marker="o", ms=3)
    if shape.blank is not None:
        entries.append((ax.axhline(shape.blank, color=ORANGE, lw=1.2, ls="--"), "blank"))
    low, high = ax.get_ylim()
    ax.set_ylim(min(low, -0.5), max(high, 0.5))
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: short_number(float(f"{value:.10g}"))))
    return finish(ax, title, "", clipped(shape.feature, 22), Y_LABEL, entries)


def _levels(shape: Shape, ax: Axes) -> str:
    """Draw the levels that are furthest from 0, and return the axis's label."""
    effects = np.array(shape.log_odds)
    furthest = np.argsort(-np.abs(effects), kind="stable")[:MOST_LEVELS]
    shown = furthest[np.argsort(effects[furthest], kind="stable")]
    ax.axvline(0, **REFERENCE)
    ax.barh(range(len(shown)), effects[shown], height=0.025 * max(len(shown), 4), color=BLUE)
    for line, place in enumerate(shown):
        name = ax.annotate(
            clipped(shape.places[place], 22), (0, line), (0, 4), ax.get_yaxis_transform(), "offset points"
        )
        literal(name).set(va="bottom", size=TEXT_SIZE - 0.5)
    reach = max(1.05 * np.abs(effects).max(), 0.5)
    ax.set(xlim=(-reach, reach), ylim=(-0.5, len(shown) - 0.1), yticks=[])
    ax.spines["left"].set_visible(False)
    return Y_LABEL if len(shown) == len(effects) else f"Log odds: the {len(shown)} strongest of {len(effects):,}"
