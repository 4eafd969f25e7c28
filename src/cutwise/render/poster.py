"""The relevant figures on one sheet, or one alone, as PNG, TIFF, SVG or PDF."""

from collections.abc import Iterator, Mapping
from string import ascii_uppercase

from matplotlib.figure import Figure
from matplotlib.text import Text

from cutwise.core.errors import CutwiseError, unknown
from cutwise.render.colours import INK
from cutwise.render.picture import Picture
from cutwise.render.plot import FIGURES
from cutwise.render.plot.frame import GREY, TEXT_SIZE
from cutwise.render.plot.lettering import literal, wrapped
from cutwise.render.plot.sheet import PANEL_WIDTH, arrange, blank_figure, saved, take_title
from cutwise.report import blocks
from cutwise.report.blocks import Explorer, Report, Sentence
from cutwise.report.words import brief

ROOMY_INCHES = 3.6
MARGIN = 0.25
LEADING = 1.4
MOST_NOTE_LETTERS = 600


def to_bytes(report: Report, suffix: str, picture: Picture = Picture()) -> bytes:  # noqa: B008
    if picture.figure is None:
        with blank_figure() as figure:
            draw(report, figure)
            return saved(figure, suffix, picture.dpi or 200)
    named = {each.key: each for each in report.figures}
    if picture.figure not in named:
        raise unknown("figure", picture.figure, named)
    return alone(named[picture.figure], suffix, picture, {})


def alone(block: blocks.Figure, suffix: str, picture: Picture, renamed: Mapping[str, str]) -> bytes:
    """One figure without a title, as a journal takes it. A small one is drawn larger, and shrunk to fit.

    Any label that is among the `renamed` gets its other name.
    """
    (width, height), dpi = picture.inches, picture.dpi or 300
    enlarged = max(ROOMY_INCHES / min(width, height), 1) if suffix in (".png", ".tif", ".tiff") else 1
    with blank_figure() as figure:
        figure.set(size_inches=(width * enlarged, height * enlarged), layout_engine="constrained")
        take_title(FIGURES[block.name](block.result, figure.add_subplot()))
        for label in (each for each in figure.findobj(Text) if each.get_text() in renamed):
            label.set_text(renamed[label.get_text()])
        return saved(figure, suffix, dpi / enlarged, stated_dpi=dpi)


def draw(report: Report, figure: Figure) -> None:
    shown = [block for section in report.in_medium("brief") for block in section.blocks]
    panels = [FIGURES[each.name](each.result, figure.add_axes((0, 0, 1, 1))) for each in _figures(shown)]
    if not panels:
        raise CutwiseError("This result has no figures. Write its report as .html or .xlsx.")
    for place, ax in enumerate(panels):
        letter = ascii_uppercase[place] if len(panels) <= len(ascii_uppercase) else place + 1
        name = f"{letter}   {take_title(ax)}"
        literal(ax.set_title(name, loc="left", family="sans-serif", size=10.5, weight="bold", color=INK, pad=8))
    columns = (2 if len(panels) in (1, 2, 4) else 3) if len(panels) <= 6 or len(panels) == 9 else 4
    width = columns * PANEL_WIDTH - 2 * MARGIN

    def block(paragraphs: list[str], size: float) -> tuple[str, float, float]:
        text = "\n".join(wrapped(each, 0.98 * width * 72 / size) for each in paragraphs)
        return text, size, (text.count("\n") + 1) * size * LEADING / 72 + 0.08

    notes = [each.text for each in shown if isinstance(each, Sentence) and each.role == "note"]
    title, lead = block([report.headline], 15), block([report.lead], 10)
    caption = block([report.caption, *(f"Note: {brief(note, MOST_NOTE_LETTERS)}" for note in notes)], TEXT_SIZE)
    arrange(figure, panels, columns, head=MARGIN + title[2] + lead[2], foot=caption[2] + MARGIN)
    top = figure.get_figheight() - MARGIN
    for (text, size, _), y in ((title, top), (lead, top - title[2]), (caption, caption[2] + MARGIN / 2)):
        line = figure.text(MARGIN, y, text, transform=figure.dpi_scale_trans, va="top", linespacing=LEADING)
        literal(line).set(size=size, color=GREY if size == TEXT_SIZE else INK)


def _figures(shown: list[blocks.Block]) -> Iterator[blocks.Figure]:
    for block in shown:
        if isinstance(block, Explorer):
            yield from block.figures
        elif isinstance(block, blocks.Figure):
            yield block
