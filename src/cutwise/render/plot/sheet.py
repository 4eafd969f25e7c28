"""Figures laid out and saved apart from pyplot and from the user's settings."""

import io
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cutwise.render.plot.frame import LEGEND_DROP

# In inches.
SIDE, LEFT, RIGHT, TOP, BOTTOM = 2.9, 0.78, 0.22, 0.42, 0.1
CLEARANCE = 0.04
PANEL_WIDTH = LEFT + SIDE + RIGHT

_UNDATED: dict[str, dict[str, Any]] = {
    "png": {"Software": "cutwise"},
    "svg": {"Creator": "cutwise", "Date": None},
    "pdf": {"Creator": "cutwise", "CreationDate": None},
}
_SETTINGS_IN_USE = threading.RLock()


@contextmanager
def blank_figure(salt: str = "cutwise") -> Iterator[Figure]:
    """A figure to draw and save inside the block. `salt` makes the identifiers in its SVG its own."""
    settings = {"svg.hashsalt": salt, "svg.fonttype": "none", "pdf.fonttype": 42}
    with _SETTINGS_IN_USE, style.context(["default", settings]):
        yield Figure()


def take_title(ax: Axes) -> str:
    """Remove a figure's title, and return it without the line that a sheet or a page says only once."""
    title = ax.get_title("left").partition("\n")[0]
    ax.set_title("", loc="left")
    return title


def arrange(
    figure: Figure, panels: Sequence[Axes], columns: int, *, tall: float = SIDE, head: float = 0, foot: float = 0
) -> None:
    """Size the figure to hold the panels in rows, with `head` and `foot` inches free above and below."""
    corners, depth = [], head
    for start in range(0, len(panels), columns):
        row = panels[start : start + columns]
        depth += (TOP if any(ax.get_title("left") for ax in row) else BOTTOM) + tall
        corners += [(LEFT + column * PANEL_WIDTH, depth) for column in range(len(row))]
        legends = [legend.get_window_extent().height for ax in row if (legend := ax.get_legend())]
        depth += LEGEND_DROP + max(legends, default=0) / figure.dpi + BOTTOM
    width, height = columns * PANEL_WIDTH, depth + foot
    figure.set_size_inches(width, height)
    for ax, (left, down) in zip(panels, corners, strict=True):
        ax.set_position((left / width, 1 - down / height, SIDE / width, tall / height))
        indent = max(_label_width(ax) - LEFT, 0)
        ax.set_position(((left + indent) / width, 1 - down / height, (SIDE - indent) / width, tall / height))


def _label_width(ax: Axes) -> float:
    """The inches that the labels to the left of a panel need."""
    labels = ax.yaxis.get_tightbbox()
    return float((ax.bbox.x0 - labels.x0) / ax.figure.dpi + CLEARANCE) if labels else 0


def saved(figure: Figure, suffix: str, dpi: float = 200, stated_dpi: float | None = None) -> bytes:
    file, kind = io.BytesIO(), suffix.removeprefix(".")
    options: dict[str, Any] = {"metadata": _UNDATED[kind]} if kind in _UNDATED else {}
    if kind not in ("svg", "pdf"):
        options["pil_kwargs"] = {"dpi": (stated_dpi or dpi,) * 2} | (
            {} if kind == "png" else {"compression": "tiff_lzw"}
        )
    # Pixels are counted by rounding down.
    figure.savefig(file, format=kind, dpi=dpi * (1 + 1e-9), **options)
    return file.getvalue()
