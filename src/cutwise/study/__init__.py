"""From what the user asked for to a rule and its outcomes, or to a comparison. No formulas."""

from cutwise.study.backtest import Backtest, backtest
from cutwise.study.choice import Choice, WhatIf
from cutwise.study.choose import bootstrap_cutoffs, choose, cutoff_interval
from cutwise.study.comparison import Comparison, compare
from cutwise.study.many_labels import Choices
from cutwise.study.study import Study

__all__ = [
    "Backtest",
    "Choice",
    "Choices",
    "Comparison",
    "Study",
    "WhatIf",
    "backtest",
    "bootstrap_cutoffs",
    "choose",
    "compare",
    "cutoff_interval",
]
