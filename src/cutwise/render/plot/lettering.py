"""Users' text in a figure: taken literally, in a font that has its letters, and made to fit."""

from functools import cache
from pathlib import Path

from matplotlib import get_data_path
from matplotlib.font_manager import fontManager, get_font
from matplotlib.ft2font import LoadFlags
from matplotlib.text import Text

from cutwise.core.text import printable
from cutwise.report.words import brief

MEASURING_FONT = str(Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))
PLACEHOLDER_FONT = "Last Resort High-Efficiency"
"""matplotlib draws a box from this font for a letter that no other has, and warns unless it is asked for."""


def literal(text: Text) -> Text:
    """Keep a $ from starting a formula, and add fonts for any letters that the usual one lacks."""
    fallbacks = {_font_with(letter) for letter in text.get_text() if not letter.isascii()}
    families = [*text.get_fontfamily(), *sorted(fallbacks, key=lambda name: (name == PLACEHOLDER_FONT, name))]
    text.set(parse_math=False, usetex=False, fontfamily=list(dict.fromkeys(families)))
    if fallbacks - {"DejaVu Sans"}:
        text.set_fontweight("normal")
    return text


@cache
def _font_with(letter: str) -> str:
    if get_font(MEASURING_FONT).get_char_index(ord(letter)):
        return "DejaVu Sans"
    for font in sorted(fontManager.ttflist, key=lambda font: ("Sans" not in font.name, font.name)):
        usable = (font.style, font.weight) == ("normal", 400) and Path(font.fname).exists()
        if usable and font.name != PLACEHOLDER_FONT and get_font(font.fname).get_char_index(ord(letter)):
            return font.name
    return PLACEHOLDER_FONT


@cache
def _letter_width(letter: str) -> float:
    font = get_font(MEASURING_FONT)
    if not font.get_char_index(ord(letter)):
        return 1.2
    font.set_size(100, 72)
    return font.load_char(ord(letter), LoadFlags.NO_HINTING).linearHoriAdvance / 65536 / 100


def ems(text: str) -> float:
    """The width of the longest line, in multiples of the font's size."""
    return max(sum(map(_letter_width, line)) for line in text.split("\n"))


def clipped(name: object, room: float) -> str:
    """A name in at most `room` ems."""
    return next(text for most in range(80, 0, -1) if ems(text := brief(name, most)) <= room or most == 1)


def wrapped(text: str, room: float) -> str:
    """Lines of at most `room` ems, broken between words where there are any."""
    if "\n" in text:
        return "\n".join(wrapped(line, room) for line in text.split("\n"))
    lines, used = [""], 0.0
    for letter in printable(text):
        lines[-1] += letter
        used += _letter_width(letter)
        if used > room and letter != " ":
            head, _, tail = lines[-1].rpartition(" ")
            lines[-1:] = [head, tail] if head else [tail[:-1], letter]
            used = ems(lines[-1])
    return "\n".join(lines)
