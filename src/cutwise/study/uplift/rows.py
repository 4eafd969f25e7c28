"""An experiment's rows, which are scored by a column or by a model of the action's effect."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from msgspec.structs import replace as replaced

from cutwise.core.arrays import Floats, Ints
from cutwise.core.columns import Columns
from cutwise.core.errors import CutwiseError
from cutwise.core.sample import Sample
from cutwise.core.sampling import take_sample
from cutwise.data.curves import collected, curve_of, roles_of
from cutwise.data.frames import names_of
from cutwise.data.subjects import present_subjects
from cutwise.model.fitting import fit
from cutwise.model.uplift_fit import UpliftFit
from cutwise.scoring.backend import InMemory
from cutwise.scoring.scorers import Scorer
from cutwise.study.rows import Rows


@dataclass(frozen=True, eq=False)
class ExperimentRows(Rows):
    """The rows of an experiment's `curve`, or those of another `source` that are scored in the same way.

    If the action `prevents` the outcome, a model ranks the rows from its lowest effect up.
    """

    prevents: bool = False

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"prevents": self.prevents}

    @property
    def scorer(self) -> Scorer:
        if isinstance(self.curve, UpliftFit):
            return replaced(self.curve.model, operator="<=" if self.prevents else ">=")
        return super().scorer

    @property
    def table(self) -> Any:
        table = getattr(self.curve, "whole", None) if self.source is None else self.source
        if table is None:
            raise CutwiseError("A pickled experiment holds no rows. Choose, and make any study, before pickling.")
        return table

    def like(self, data: Any) -> "ExperimentRows":
        return replace(self, source=collected(data, names_of(data)))

    def anew(self, part: Any) -> "ExperimentRows":
        if isinstance(self.curve, UpliftFit):
            return ExperimentRows(fit(part, **self.curve.arguments))
        return ExperimentRows(curve_of(part, roles_of(self.curve)))

    def _scored(self, columns: Columns, amounts: Sequence[str], cells: Ints) -> tuple[Sample, Floats, Floats | None]:
        curve, scorer, roles = self.curve, self.scorer, roles_of(self.curve)
        roles = replace(roles, cluster=tuple(present_subjects(roles.cluster, columns.names) or ()) or None)
        out_of_fold = None
        if not isinstance(curve, UpliftFit):
            sample = take_sample(columns, roles)
        elif self.source is None and curve.held_out:
            sample, out_of_fold = curve.held_out.sample, curve.held_out.effects[0]
        else:
            sample = take_sample(columns, roles, scorer.measure(InMemory(columns)))
        sample = replace(sample, subject=replace(sample.subject, lower_is_positive=scorer.operator == "<="))
        return sample, sample.scores.astype(float, copy=False), out_of_fold
