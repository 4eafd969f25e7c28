"""A choice or a comparison, with all that a report shows of it. No formulas."""

from cutwise.study.backtesting import Backtest, backtest
from cutwise.study.choice import Choice
from cutwise.study.choosing import bootstrap_cutoffs, choose, cutoff_interval
from cutwise.study.comparison import Comparison, compare
from cutwise.study.each import Choices
from cutwise.study.performance import Performance
from cutwise.study.plan import Plan
from cutwise.study.study import Study
from cutwise.study.what_if import WhatIf

__all__ = [
    "Backtest",
    "Choice",
    "Choices",
    "Comparison",
    "Performance",
    "Plan",
    "Study",
    "WhatIf",
    "backtest",
    "bootstrap_cutoffs",
    "choose",
    "compare",
    "cutoff_interval",
]
