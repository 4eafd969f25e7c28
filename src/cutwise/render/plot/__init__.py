"""The figures. Each takes a curve, a choice or a study, and optionally matplotlib axes, and returns the axes."""

from cutwise.render.plot.by_cutoff import crossing, distributions, payoff
from cutwise.render.plot.by_rate import precision_recall, roc
from cutwise.render.plot.matrix import confusion
from cutwise.render.plot.probabilities import calibration, decision_curve

__all__ = [
    "calibration",
    "confusion",
    "crossing",
    "decision_curve",
    "distributions",
    "payoff",
    "precision_recall",
    "roc",
]
