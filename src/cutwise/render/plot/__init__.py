"""The figures. Each takes a curve or a choice, and optionally matplotlib axes, and returns the axes."""

from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes

from cutwise.render.plot import clinical, forest, series
from cutwise.render.plot.by_cutoff import crossing, distributions, payoff, precision_recall_crossing, zones
from cutwise.render.plot.by_rate import precision_recall, roc
from cutwise.render.plot.campaigns import gains, ks, lift
from cutwise.render.plot.effects import effect, of_shape
from cutwise.render.plot.matrix import confusion
from cutwise.render.plot.probabilities import calibration, decision_curve
from cutwise.render.plot.timeline import timeline

__all__ = [
    "calibration",
    "confusion",
    "crossing",
    "decision_curve",
    "distributions",
    "effect",
    "gains",
    "ks",
    "lift",
    "payoff",
    "precision_recall",
    "precision_recall_crossing",
    "roc",
]

FIGURES: dict[str, Callable[[Any, Axes], Axes]] = {
    "areas": forest.areas,
    "calibration": calibration,
    "confusion": confusion,
    "crossing": crossing,
    "decision_curve": decision_curve,
    "differences": forest.differences,
    "distributions": distributions,
    "dots": series.dots,
    "effect": of_shape,
    "estimates": forest.estimates,
    "gains": gains,
    "ks": ks,
    "lift": lift,
    "precision_recall_crossing": precision_recall_crossing,
    "lines": series.lines,
    "odds_ratios": clinical.odds_ratios,
    "payoff": payoff,
    "precision_recall": precision_recall,
    "roc": roc,
    "segments": forest.segments,
    "survival": clinical.survival,
    "timeline": timeline,
    "zones": zones,
}
"""What draws each figure that a report may name."""
