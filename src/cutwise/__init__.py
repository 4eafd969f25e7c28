"""Where do I cut this score, and what will happen if I do?"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError, CutwiseWarning, UnattainableError
from cutwise.core.goals import Cost, Value
from cutwise.core.metrics import Confusion
from cutwise.core.table import Table
from cutwise.data.curves import roc, roc_by
from cutwise.data.each import Curves, roc_each
from cutwise.model.fit import Fit
from cutwise.model.fitting import fit
from cutwise.model.scorecard import Scorecard
from cutwise.model.uplift_fit import UpliftFit
from cutwise.rule.checking import Check
from cutwise.rule.many import Checks, Rules
from cutwise.rule.outcome import Outcome
from cutwise.rule.rule import Rule
from cutwise.stats.auc import auc_interval, delong_variance, roc_band
from cutwise.stats.calibration import calibration, decision_curve
from cutwise.stats.interval import Interval
from cutwise.stats.parts import partial_auc, roc_point
from cutwise.stats.sizes import sample_size
from cutwise.stats.strata import strata
from cutwise.study import (
    Backtest,
    Choice,
    Choices,
    Comparison,
    Study,
    backtest,
    bootstrap_cutoffs,
    choose,
    compare,
    cutoff_interval,
)
from cutwise.study.gains_table import Gains, gains
from cutwise.study.rule_comparison import RuleComparison, compare_rules
from cutwise.study.two_by_two import TwoByTwo, two_by_two
from cutwise.study.uplift.choice import UpliftChoice

__all__ = [
    "Backtest",
    "Check",
    "Checks",
    "Choice",
    "Choices",
    "Comparison",
    "Confusion",
    "Cost",
    "Curve",
    "Curves",
    "CutwiseError",
    "CutwiseWarning",
    "Fit",
    "Gains",
    "Interval",
    "Outcome",
    "Rule",
    "RuleComparison",
    "Rules",
    "Scorecard",
    "Study",
    "Table",
    "TwoByTwo",
    "UnattainableError",
    "UpliftChoice",
    "UpliftFit",
    "Value",
    "auc_interval",
    "backtest",
    "bootstrap_cutoffs",
    "calibration",
    "choose",
    "compare",
    "compare_rules",
    "cutoff_interval",
    "decision_curve",
    "delong_variance",
    "fit",
    "gains",
    "partial_auc",
    "read",
    "roc",
    "roc_band",
    "roc_by",
    "roc_each",
    "roc_point",
    "sample_size",
    "strata",
    "two_by_two",
]


if TYPE_CHECKING:
    from cutwise import sklearn as sklearn
    from cutwise.data.files import read
    from cutwise.render import plot as plot
else:

    def __getattr__(name: str) -> object:
        """These load Polars, matplotlib and scikit-learn, so they wait until they are used."""
        if name == "read":
            return import_module("cutwise.data.files").read
        if name == "sklearn" and not find_spec("sklearn"):
            raise AttributeError("cutwise.sklearn needs the sklearn extra: pip install scikit-learn.")
        if name in ("plot", "sklearn"):
            return import_module("cutwise.render.plot" if name == "plot" else "cutwise.sklearn")
        raise AttributeError(f"module 'cutwise' has no attribute {name!r}")
