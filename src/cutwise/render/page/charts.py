"""The project's figures as inline SVG, with markers that know their place at every row of the table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes

from cutwise.core.arrays import Floats
from cutwise.render.colours import SHADE_OPACITY, ZONE_COLOURS
from cutwise.render.plot import FIGURES
from cutwise.render.plot.sheet import SIDE, arrange, blank_figure, saved, take_title
from cutwise.report.blocks import Figure


@dataclass(frozen=True)
class Chart:
    """A figure as SVG, under its title."""

    name: str
    title: str
    svg: Markup


@dataclass(frozen=True, eq=False)
class Markers:
    """What moves with the cut-off, in the figure's own units: dots at `x` and each of `heights`.

    With `upright` a line stands at `x` too. With `shade_to`, the ground from there to `x` has the `zone`'s colour.
    """

    start: int
    x: Floats
    heights: Sequence[Floats] = ()
    upright: bool = False
    shade_to: float | None = None
    zone: str = "yes"


def chart(block: Figure, *markers: Markers) -> Chart:
    name = block.name
    with blank_figure(salt=name) as figure:
        ax = FIGURES[name](block.result, figure.add_axes((0, 0, 1, 1)))
        title = take_title(ax)
        for patch in ax.patches:
            patch.set_visible(not markers or patch.get_gid() != "flagged")
        arrange(figure, [ax], 1, tall=0.8 * SIDE if markers else SIDE)
        svg = _for_html(fromstring(saved(figure, "svg")))
        # The group is made translucent as a whole, so that a zone hides the one under it and the colours do not mix.
        shades = SubElement(svg, "g", opacity=str(SHADE_OPACITY))
        for each in markers:
            _add(each, ax, svg, shades)
    svg.attrib |= {"role": "img", "aria-label": title}
    return Chart(name, title, Markup(tostring(svg, "unicode", short_empty_elements=True)))


def _for_html(svg: Element) -> Element:
    """Drop what would clash between several figures in one page, and digits that no screen can show."""
    for element in svg.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {name.rpartition("}")[2]: value for name, value in element.items()}
        element.tail = None
        if element.tag != "text":
            element.text = None
        if element.tag == "g":
            element.attrib.pop("id", None)
        if element.tag == "path":
            shorter = re.sub(r"-?\d+\.\d+", lambda number: f"{float(number[0]):.1f}", element.get("d", ""))
            element.set("d", re.sub(r"\s*([A-Za-z])\s*", r"\1", shorter))
    for parent in list(svg.iter()):
        parent[:] = [child for child in parent if child.tag not in ("metadata", "style")]
    svg.attrib = {"viewBox": svg.attrib["viewBox"]}
    return svg


def _add(markers: Markers, ax: Axes, svg: Element, shades: Element) -> None:
    height, unit = float(svg.attrib["viewBox"].split()[3]), 72 / ax.figure.dpi
    left, bottom, right, top = (edge * unit for edge in ax.bbox.extents)

    def placed(x: Floats, y: Floats) -> tuple[Floats, Floats]:
        across, up = ax.transData.transform(np.column_stack([x, np.nan_to_num(y)])).T * unit
        return across, np.where(np.isnan(y), -100, height - up)

    def moving(tag: str, kind: str, fixed: dict[str, float], **tracks: Floats) -> Element:
        attributes = {"class": f"{kind} to-{markers.zone}", **{name: f"{at:.1f}" for name, at in fixed.items()}}
        element = SubElement(shades if kind == "shade" else svg, tag, attributes)
        for name, track in tracks.items():
            element.set(name, f"{track[markers.start]:.1f}")
            element.set(f"data-{name}", " ".join(f"{at:.1f}".removesuffix(".0") for at in track))
        return element

    x = placed(markers.x, np.zeros(len(markers.x)))[0]
    column = {"y": height - top, "height": top - bottom}
    if markers.shade_to is not None:
        end = placed(np.array([markers.shade_to]), np.zeros(1))[0][0]
        shade = moving("rect", "shade", column, x=np.minimum(x, end), width=np.abs(x - end))
        shade.set("fill", ZONE_COLOURS[markers.zone])
    if markers.upright:
        moving("rect", "upright", column | {"width": 1.6}, x=x - 0.8)
    for heights in markers.heights:
        moving("circle", "dot", {"r": 5}, cx=x, cy=placed(markers.x, heights)[1])
    moving("rect", "target", column | {"x": left, "width": right - left})
