"""How a chosen cut-off does on other rows: a test set, or one segment."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError, UnattainableError
from cutwise.core.labels import meaning
from cutwise.core.metrics import Confusion
from cutwise.stats.auc import auc_interval
from cutwise.stats.interval import Interval
from cutwise.stats.rates import rate_intervals

if TYPE_CHECKING:
    from cutwise.study.choice import Choice


@dataclass(frozen=True, eq=False)
class Performance:
    """How a chosen cut-off does on other rows: a segment, or a test set.

    With only one class there is no `auc`. `own` is the same goal's best on these rows, if there is one.
    """

    name: str
    curve: Curve
    confusion: Confusion
    intervals: dict[str, Interval]
    auc: Interval | None
    own: "Choice | None"

    @classmethod
    def of(cls, name: str, curve: Curve, choice: "Choice") -> "Performance":
        theirs, ours = curve.subject, choice.curve.subject
        if (theirs.operator, meaning(theirs.classes.positive)) != (
            ours.operator,
            meaning(ours.classes.positive),
        ):
            raise CutwiseError(
                f"The curve of {name} has another direction or positive label than the one that was chosen on. "
                "Make both with the same options."
            )
        both = curve.has_both_classes
        prevalence = choice.prevalence if both else None
        try:
            own = choice.again_on(curve) if both and choice.criterion else None
        except UnattainableError:
            own = None
        return cls(
            name,
            curve,
            curve.at(choice.cutoff, prevalence=prevalence),
            rate_intervals(curve, choice.cutoff, prevalence=prevalence),
            auc_interval(curve, choice.auc_method) if both else None,
            own,
        )
