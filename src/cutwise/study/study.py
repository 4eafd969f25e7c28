"""A choice with more detail: its segments, its test rows, and further figures."""

from collections.abc import Mapping

from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.shown import Shown
from cutwise.stats.auc import AucMethod
from cutwise.stats.calibration import require_probabilities
from cutwise.stats.parts import PartialAuc
from cutwise.study.backtesting import Backtest
from cutwise.study.choice import Choice


class Study(Choice):
    """A `Choice` with more detail, which prints as the command does. It has every member of the choice.

    Args:
        choice: From `choose`.
        by: The curves of segments, from `roc_by` or `Fit.by`, to see how the cut-off does in each.
        test: The curve of rows that played no part in the choice.
        backtest: From `backtest`, to show how the choice would have done over time.
        auc_method: "delong" for the interval that pROC gives.
        partial: A `partial_auc` to show with the rest.
        with_band: Draw a confidence band around the ROC curve.
        with_calibration: Show calibration and net benefit in every output, not only on the page.
    """

    choice: Choice

    def __init__(
        self,
        choice: Choice,
        *,
        by: Mapping[str, Curve] | None = None,
        test: Curve | None = None,
        backtest: Backtest | None = None,
        auc_method: AucMethod = "newcombe",
        partial: PartialAuc | None = None,
        with_band: bool = False,
        with_calibration: bool = False,
    ) -> None:
        if not isinstance(choice, Choice):
            raise CutwiseError(f"Pass a choice, as in Study(choose(curve)), not a {type(choice).__name__}.")
        if by is not None and not isinstance(by, Mapping):
            raise CutwiseError("by takes the segments' curves: pass roc_by(labels, scores, by), or fit.by(column).")
        if test is not None and not isinstance(test, Curve):
            raise CutwiseError("test takes the curve of the test rows: pass roc(labels, scores), or fit.on(data).")
        if with_calibration:
            require_probabilities(test or choice.curve)
        super().__init__(
            choice.curve,
            choice.cutoff,
            choice.confusion,
            choice.ties,
            choice.criterion,
            choice.in_sample,
            pricing=choice.pricing,
            by=by and {name: curve.at_prevalence(choice.prevalence) for name, curve in by.items()},
            test=test and test.at_prevalence(choice.prevalence),
            backtest=backtest,
            auc_method=auc_method,
            partial=partial,
            with_band=with_band,
            with_calibration=with_calibration,
        )
        self.choice = choice

    __repr__ = Shown.__repr__
    _repr_html_ = Shown._repr_html_
