"""How cells look, as XlsxWriter's format properties, which combine with |."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from cutwise.core.metrics import Metric

Style: TypeAlias = dict[str, Any]

FONT = "Arial"
INK, GREY, FAINT, NAVY = "#1F2933", "#5F6B76", "#DDE2E7", "#1F3A5F"

BASE: Style = {"font_name": FONT, "font_size": 10, "font_color": INK, "valign": "vcenter"}
TEXT: Style = {"text_wrap": True}
BOLD: Style = {"bold": True}
RIGHT: Style = {"align": "right"}
RULED: Style = {"bottom": 1, "bottom_color": FAINT}
ASIDE: Style = TEXT | {"font_color": GREY}
REMARK: Style = ASIDE | RULED | {"indent": 1}
LEAD: Style = TEXT | {"font_size": 11}
TITLE: Style = TEXT | BOLD | {"font_size": 16, "font_color": NAVY}
HEADING: Style = TEXT | BOLD | {"font_size": 12, "font_color": NAVY}
HEADER: Style = TEXT | BOLD | {"bg_color": "#E8EDF3", "font_color": NAVY}
RIGHTLY: Style = {"bg_color": "#E3F3EC"}
WRONGLY: Style = {"bg_color": "#FBE9DF"}
INPUT: Style = {"font_color": "#0000FF", "border": 1, "border_color": "#9AA5B1", "align": "right"}
CUTOFF: Style = (
    INPUT
    | BOLD
    | {"font_size": 14, "bg_color": "#FFF099", "border": 2, "border_color": INK, "align": "center"}
    | {"shrink": True}
)

NUMBER: Style = RIGHT
SHARE: Style = RIGHT | {"num_format": "0.0%"}
INDEX: Style = RIGHT | {"num_format": "0.000"}
P_VALUE: Style = RIGHT | {"num_format": "[<0.001]0.0E+00;0.000"}
SIGNIFICANT: Style = RIGHT | {"num_format": "0.000E+00"}
OF_KIND: dict[str, Style] = {
    "text": TEXT,
    "share": SHARE,
    "index": INDEX,
    "change": INDEX,
    "ratio": INDEX,
    "cutoff": NUMBER | {"shrink": True},
    "p": P_VALUE,
    "vif": NUMBER | {"num_format": "0.0"},
}
"""For the kinds of a report's cell whose look does not depend on their size."""


def amounts(size: float) -> Style:
    """For counts, sums of weights or money, the largest of which is about `size`."""
    if not 0.1 <= size < 1e11:
        return SIGNIFICANT
    return RIGHT | {"num_format": "#,##0" if isinstance(size, int) or size >= 1000 else "#,##0.00"}


def money(totals: Sequence[float]) -> Style:
    return amounts(max(map(abs, totals)) or 1)


def of_metric(metric: Metric) -> Style:
    return OF_KIND[metric.scale]


def of_coefficient(value: float | None) -> Style:
    return RIGHT | {"num_format": "0.0000"} if not value or 1e-3 <= abs(value) < 1e6 else SIGNIFICANT
