"""What every figure shares: its colours, its title, its axes and its legend."""

from collections.abc import Iterable
from typing import Any, TypeAlias

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator, PercentFormatter
from matplotlib.transforms import ScaledTranslation

from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.text import counted
from cutwise.render.colours import INK
from cutwise.render.plot.lettering import clipped, ems, literal, wrapped
from cutwise.report.words import condition
from cutwise.study import Choice, choose

Drawable: TypeAlias = Curve | Choice
Entry: TypeAlias = tuple[Artist, str]

GREY, PALE = "#66707c", "#e6e9ed"

RING: dict[str, Any] = {"marker": "o", "ms": 6.5, "mec": INK, "mfc": "white", "ls": "", "zorder": 5}
POINT: dict[str, Any] = {"marker": "o", "ms": 6.5, "mec": "white", "ls": "", "zorder": 5, "clip_on": False}
REFERENCE: dict[str, Any] = {"color": GREY, "lw": 0.9, "ls": ":"}

TEXT_SIZE = 8.5
LEGEND_DROP = 0.47
"""Inches from the axes down to the legend, which stands under them so that it can cover nothing."""
LINE_ROOM = 23
"""The ems that a line of text may take."""


def as_choice(result: Drawable) -> Choice:
    """A bare curve is taken at its balance point."""
    if not isinstance(result, Drawable):
        raise CutwiseError(f"Pass a curve or a choice to draw, not a {type(result).__name__}.")
    if isinstance(result, Choice) and not result.recipe.is_simple:
        raise CutwiseError(
            "This figure marks one cut-off on the score, which does not describe this rule. Draw choice.curve instead, "
            "or see the rule's own figures in choice.report('page.html')."
        )
    return result if isinstance(result, Choice) else choose(result)


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(4.4, 4.6), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY, labelcolor=INK, labelsize=TEXT_SIZE, length=3)
    ax.grid(color=PALE, lw=0.6)
    ax.set_axisbelow(True)
    return ax


def in_percent(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(PercentFormatter(1))


def unit_square(ax: Axes) -> None:
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    in_percent(ax.xaxis)
    in_percent(ax.yaxis)


def cutoff_label(choice: Choice) -> str:
    return "chosen: flag nobody" if choice.cutoff is None else f"chosen cut-off {condition(choice)}"


def about(curve: Curve, choice: Choice | None = None) -> str:
    """What a figure that stands alone has to say under its title."""
    subject = curve.subject
    rule = clipped(subject.score, 11)
    if choice:
        rule = f"{rule}: flag nobody" if choice.cutoff is None else f"{rule} {condition(choice)}"
    left_out = f"; {counted(subject.left_out.total, 'row')} left out" if subject.left_out.total else ""
    return f"{rule} for {outcome(curve)}{left_out}"


def outcome(curve: Curve) -> str:
    return f"{clipped(curve.subject.label, 8)} = {clipped(curve.subject.classes.positive, 6)}"


def finish(ax: Axes, title: str, subtitle: str, x: str, y: str, entries: Iterable[Entry] = ()) -> Axes:
    heading = f"{title}\n{wrapped(subtitle, LINE_ROOM)}"
    literal(ax.set_title(heading, loc="left", size=TEXT_SIZE + 1, color=INK))
    literal(ax.set_xlabel(x, size=TEXT_SIZE + 0.5, color=INK))
    literal(ax.set_ylabel(y, size=TEXT_SIZE + 0.5, color=INK))
    _add_to_legend(ax, entries)
    return ax


def _add_to_legend(ax: Axes, entries: Iterable[Entry]) -> None:
    handles: dict[tuple[str, str], Any] = {}
    earlier: list[tuple[Any, str]] = []
    if legend := ax.get_legend():
        earlier = list(zip(legend.legend_handles, (text.get_text() for text in legend.texts), strict=True))
    for handle, label in [*earlier, *((handle, wrapped(label, LINE_ROOM)) for handle, label in entries)]:
        handles.setdefault((label, str(getattr(handle, "get_color", str)())), handle)
    if not handles:
        return
    labels = [label for label, _ in handles]
    legend = ax.legend(
        handles.values(),
        labels,
        loc="upper left",
        bbox_to_anchor=(0, 0),
        bbox_transform=ax.transAxes + ScaledTranslation(0, -LEGEND_DROP, ax.figure.dpi_scale_trans),
        ncols=2 if max(map(ems, labels)) < LINE_ROOM / 2 - 1.5 else 1,
        fontsize=TEXT_SIZE,
        labelcolor=INK,
        frameon=False,
        borderpad=0,
        borderaxespad=0,
        labelspacing=0.35,
        columnspacing=1,
        handlelength=1.8,
        handletextpad=0.5,
    )
    for text in legend.texts:
        literal(text)
