"""A 2x2 table that was typed in."""

from dataclasses import dataclass

from cutwise.core.curve import Curve
from cutwise.core.metrics import Confusion
from cutwise.data.curves import roc
from cutwise.shown import Shown
from cutwise.stats.interval import Interval
from cutwise.stats.rates import rate_intervals


@dataclass(frozen=True, eq=False, repr=False)
class TwoByTwo(Shown):
    """A test's `confusion` matrix, with `intervals` for its shares and likelihood ratios."""

    curve: Curve
    confusion: Confusion
    intervals: dict[str, Interval]


def two_by_two(*, tp: int, fp: int, fn: int, tn: int, prevalence: float | None = None) -> TwoByTwo:
    """Every figure of four counts, with intervals. With a `prevalence`, PPV and NPV are for that population.

    >>> two_by_two(tp=45, fp=10, fn=5, tn=90).intervals["sensitivity"].value
    0.9
    """
    curve = roc([1, 0, 1, 0], [1, 1, 0, 0], counts=[tp, fp, fn, tn])
    return TwoByTwo(curve, curve.at(1, prevalence=prevalence), rate_intervals(curve, 1, prevalence=prevalence))
