"""Gather a choice, or a comparison, with all that a report shows. No formulas."""

from cutwise.study.comparison import Comparison, compare
from cutwise.study.performance import Performance
from cutwise.study.study import Study, WhatIf

__all__ = ["Comparison", "Performance", "Study", "WhatIf", "compare"]
