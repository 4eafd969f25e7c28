"""The relevant figures on one sheet, as PNG, SVG or PDF."""

from collections.abc import Callable
from string import ascii_uppercase
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cutwise.core.goals import Payoff
from cutwise.render import plot, words
from cutwise.render.plot import forest
from cutwise.render.plot.frame import GREY, INK, TEXT_SIZE
from cutwise.render.plot.lettering import literal, wrapped
from cutwise.render.plot.sheet import PANEL_WIDTH, arrange, blank_figure, saved, take_title
from cutwise.study import Comparison, Study

MARGIN = 0.25
LEADING = 1.4
MOST_NOTE_LETTERS = 600


def to_bytes(result: Study | Comparison, suffix: str) -> bytes:
    with blank_figure() as figure:
        draw(result, figure)
        return saved(figure, suffix.removeprefix("."))


def draw(result: Study | Comparison, figure: Figure) -> None:
    panels = [each(result, figure.add_axes((0, 0, 1, 1))) for each in _figures(result)]
    for letter, ax in zip(ascii_uppercase, panels, strict=False):
        name = f"{letter}   {take_title(ax)}"
        ax.set_title(name, loc="left", family="sans-serif", size=10.5, weight="bold", color=INK, pad=8)
    columns = 4 if len(panels) in (7, 8, 10) else 3
    width = columns * PANEL_WIDTH - 2 * MARGIN

    def block(paragraphs: list[str], size: float) -> tuple[str, float, float]:
        text = "\n".join(wrapped(each, 0.98 * width * 72 / size) for each in paragraphs)
        return text, size, (text.count("\n") + 1) * size * LEADING / 72 + 0.08

    notes = [f"Note: {words.brief(note, MOST_NOTE_LETTERS)}" for note in result.notes]
    title, lead = block([words.headline(result)], 15), block([words.finding(result)], 10)
    caption = block([words.caption(result), *notes], TEXT_SIZE)
    arrange(figure, panels, columns, head=MARGIN + title[2] + lead[2], foot=caption[2] + MARGIN)
    top = figure.get_figheight() - MARGIN
    for (text, size, _), y in ((title, top), (lead, top - title[2]), (caption, caption[2] + MARGIN / 2)):
        line = figure.text(MARGIN, y, text, transform=figure.dpi_scale_trans, va="top", linespacing=LEADING)
        literal(line).set(size=size, color=GREY if size == TEXT_SIZE else INK)


def _figures(result: Study | Comparison) -> list[Callable[[Any, Axes], Axes]]:
    if isinstance(result, Comparison):
        return [plot.roc, forest.areas, forest.differences]
    return [
        plot.roc,
        plot.crossing,
        *[plot.payoff] * isinstance(result.choice.goal, Payoff),
        plot.distributions,
        plot.precision_recall,
        *[plot.calibration, plot.decision_curve] * result.with_calibration,
        plot.confusion,
        forest.estimates,
        *[forest.segments] * bool(result.segments),
    ]
