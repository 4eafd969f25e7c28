"""The curve of an experiment, in which a random part of the rows was treated."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from cutwise.core.columns import Columns
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.sample import Sample, require_both_classes
from cutwise.core.wording.options import option


@dataclass(frozen=True, eq=False, repr=False)
class ExperimentCurve(Curve):
    """The ROC curve of an experiment's controls, whose outcomes no action has changed. It holds the whole `table`."""

    whole: Columns | None = field(kw_only=True)

    @classmethod
    def of_experiment(cls, sample: Sample, whole: Columns, **others: Any) -> Self:
        assert sample.is_treated is not None
        require_both_groups(sample)
        controls = Curve.of(sample.where(~sample.is_treated))
        return cls(
            sample.subject,
            controls.tally,
            clusters=controls.clusters,
            followed=controls.followed,
            whole=whole,
            **others,
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"whole": None}


def require_both_groups(sample: Sample) -> None:
    """Refuse an experiment that lacks treated rows, controls, positives or negatives."""
    assert sample.is_treated is not None
    if not sample.is_treated.any():
        raise CutwiseError(f"No row is treated by {sample.subject.treated!r}. Check the column and its value.")
    if sample.is_treated.all():
        raise CutwiseError(
            f"By {sample.subject.treated!r} every row was treated, so none shows what would have happened without the "
            f"action. Next time hold some rows back: apply the rule with {option('holdout', 0.1)}."
        )
    require_both_classes(sample.subject, *np.bincount(~sample.is_positive, minlength=2).tolist())
