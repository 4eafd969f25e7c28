"""A choice with more detail: its segments, its test rows and its backtest."""

from collections.abc import Iterator, Mapping
from typing import Any

from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.data.frames import names_of
from cutwise.data.segmenting import By, groupings
from cutwise.shown import Shown
from cutwise.stats.auc import AucMethod
from cutwise.stats.calibration import require_probabilities
from cutwise.stats.parts import PartialAuc
from cutwise.study.backtest import Backtest
from cutwise.study.backtest import backtest as backtested
from cutwise.study.choice import Choice
from cutwise.study.rows import AnyRows, LoadedRows, Rows
from cutwise.study.uplift.choice import UpliftChoice


class Study(Choice):
    """A `Choice` with more detail, which prints as the command does. It has every member of the choice.

    Args:
        choice: From `choose`.
        by: The columns whose segments to report on, a table for each; "a+b" crosses two. Or curves from `roc_by`.
        test: The table, or the curve, of rows that played no part in the choice.
        period: The column of periods or dates over which to backtest the choice.
        data: The table of a curve from `roc`, if `by` or `period` names columns and `choose` was not given it.
        backtest: One that `backtest` has already made.
        auc_method: "delong" for the interval that pROC gives.
        partial: A `partial_auc` to show with the rest.
        with_band: Draw a confidence band around the ROC curve.
        with_calibration: Show calibration and net benefit in every output, not only on the page.
    """

    choice: Choice

    def __new__(cls, choice: Any = None, **options: Any) -> Any:
        """The study of an experiment is an `UpliftChoice` again."""
        if not isinstance(choice, UpliftChoice):
            return super().__new__(cls)
        options.pop("data", None)
        if options.keys() - {"by", "test", "period"}:
            raise CutwiseError("The study of an experiment takes only by=, test= and period=.")
        return choice.studied(**{name: each for name, each in options.items() if each is not None})

    def __init__(
        self,
        choice: Choice,
        *,
        by: By | Mapping[str, Curve] | None = None,
        test: Any = None,
        period: str | None = None,
        data: Any = None,
        backtest: Backtest | None = None,
        auc_method: AucMethod = "newcombe",
        partial: PartialAuc | None = None,
        with_band: bool = False,
        with_calibration: bool = False,
    ) -> None:
        if not isinstance(choice, Choice):
            raise CutwiseError(f"Pass a choice, as in Study(choose(curve)), not a {type(choice).__name__}.")
        if choice.recipe.reads_columns and not isinstance(choice.rows, LoadedRows):
            raise CutwiseError("A pickled choice holds no rows, which this rule needs. Make the study before pickling.")
        rows = choice.rows if data is None or isinstance(choice.rows, LoadedRows) else Rows(choice.curve, data)
        super().__init__(
            choice.recipe,
            rows,
            choice.solved,
            choice.amounts,
            why_single=choice.why_single,
            groups=tuple(_groups(choice, rows, by)) if by else choice.groups,
            test_rows=choice.test_rows if test is None else _rows_like(choice, test),
            backtest=backtested(choice, period, data=data) if period else backtest or choice.backtest,
            auc_method=auc_method,
            partial=partial,
            with_band=with_band,
            with_calibration=with_calibration,
        )
        self.choice = choice
        if with_calibration:
            require_probabilities(self._calibrated)

    __repr__ = Shown.__repr__
    _repr_html_ = Shown._repr_html_


def _groups(choice: Choice, rows: AnyRows, by: By | Mapping[str, Curve]) -> Iterator[tuple[str, AnyRows]]:
    if isinstance(by, Mapping):
        yield from ((name, _rows_like(choice, curve)) for name, curve in by.items())
        return
    for columns in groupings(by, names_of(rows.origin.table)):
        yield from rows.split(columns).items()


def _rows_like(choice: Choice, other: Any) -> AnyRows:
    if not isinstance(other, Curve):
        return choice.rows.like(other)
    if choice.recipe.reads_columns:
        raise CutwiseError(
            "This rule reads other columns than the score, which a curve lacks. Pass the test rows' table, and name "
            "the segments' columns, as in Study(choice, test=table, by='region')."
        )
    return Rows(other.at_prevalence(choice.prevalence))
