"""A whole job on a table, from its columns' roles to the result that is reported. Any interface builds and runs one."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.progress import Progress
from cutwise.core.wording.options import option
from cutwise.data.curves import roc
from cutwise.data.each import is_pattern, roc_each
from cutwise.data.frames import names_of
from cutwise.model.fitting import fit
from cutwise.stats.auc import AucMethod
from cutwise.stats.parts import partial_auc
from cutwise.study.backtest import backtest
from cutwise.study.choice import Choice
from cutwise.study.many_labels import Choices
from cutwise.study.recipe import Recipe
from cutwise.study.rows import Rows
from cutwise.study.study import Study
from cutwise.study.uplift.choice import UpliftChoice


@dataclass(frozen=True, kw_only=True)
class Request:
    """Choose a rule by a `recipe` for a `score`, or without one for a model that is fitted, and study it.

    Attributes:
        label: The column of true outcomes. With a pattern here or in `score`, each label gets a rule.
        options: The other arguments of `roc`, or of `fit`.
        partial_auc: The range of a partial AUC, as in {"specificity": (0.8, 1)}. The rest are as in `Study`.
    """

    label: str
    score: str | None
    recipe: Recipe
    options: Mapping[str, Any] = field(default_factory=dict)
    by: tuple[str, ...] = ()
    period: str | None = None
    auc_method: AucMethod = "newcombe"
    partial_auc: Mapping[str, tuple[float, float]] | None = None
    with_band: bool = False
    with_calibration: bool = False

    def curve(self, data: Any, progress: Progress = lambda stage: None) -> Curve:
        """The score's curve, or the fitted model. It does not depend on the recipe."""
        if self.score is None:
            fitted: Curve = fit(data, self.label, **self.options, period=self.period, progress=progress)
            return fitted
        return roc(self.label, self.score, data=data, **self.options)

    def run(
        self, data: Any, test: Any = None, progress: Progress = lambda stage: None, curve: Curve | None = None
    ) -> Study | Choices | UpliftChoice:
        """The result on a table, with any `test` table. `progress` is called with the name of each stage.

        A `curve` that was already made for another recipe is used again.
        """
        if "treated" in self.options or self.recipe.is_of_an_action:
            return self._of_an_experiment(data, test, progress, curve)
        return self._run(data, test, progress, curve)

    def _of_an_experiment(self, data: Any, test: Any, progress: Progress, curve: Curve | None) -> UpliftChoice:
        self.recipe.require_an_action(self.options.get("treated"))
        of_the_roc = {"partial_auc": self.partial_auc, "band": self.with_band, "calibration": self.with_calibration}
        for name in (name for name, each in of_the_roc.items() if each):
            raise CutwiseError(
                f"{option(name)} is about predicting the outcome, but with {option('treated')} the rule is judged by "
                "what the action gains. Leave it out."
            )
        if any(is_pattern(each, names_of(data)) for each in (self.label, self.score)):
            raise CutwiseError(
                f"With {option('treated')} there is one outcome and one score. Name them without a pattern."
            )
        rows = Rows(curve or self.curve(data, progress))
        progress("Choosing")
        return UpliftChoice.of(self.recipe, rows).studied(self.by, test, self.period, progress)

    def _run(self, data: Any, test: Any, progress: Progress, curve: Curve | None) -> Study | Choices:
        progress("Counting")
        if self.score is None or not any(is_pattern(each, names_of(data)) for each in (self.label, self.score)):
            rows = Rows(curve or self.curve(data, progress), data)
            progress("Choosing")
            return self._studied(Choice.of(self.recipe, rows), test, progress)
        options = dict(self.options)
        if options.pop("levels", None):
            raise CutwiseError(f"{option('levels')} orders the grades of one score, so it cannot go with a pattern.")
        if "time" in options:
            raise CutwiseError(f"Each label has its own follow-up time, so {option('time')} cannot go with a pattern.")
        found = Choices.of(self.recipe, roc_each(self.label, self.score, data=data, **options), data)
        plain = replace(self, period=None, partial_auc=None, with_band=False, with_calibration=False)
        requests = {label: plain if label in found.unmet else self for label in found.choices}
        return replace(
            found,
            choices={label: requests[label]._studied(each, test, progress) for label, each in found.choices.items()},
        )

    def _studied(self, choice: Choice, test: Any, progress: Progress) -> Study:
        return Study(
            choice,
            by=self.by,
            test=test,
            backtest=backtest(choice, self.period, progress=progress) if self.period else None,
            auc_method=self.auc_method,
            partial=partial_auc(choice.curve, **self.partial_auc) if self.partial_auc else None,
            with_band=self.with_band,
            with_calibration=self.with_calibration,
        )
