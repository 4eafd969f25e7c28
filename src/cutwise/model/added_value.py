"""Whether some columns, such as a new marker, add anything to a model that has the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.sample import Sample
from cutwise.core.text import listed
from cutwise.model.bases import Form
from cutwise.model.features import Training
from cutwise.model.learning import learn
from cutwise.stats.differences import paired, placements
from cutwise.stats.interval import Interval, z_for

if TYPE_CHECKING:
    from cutwise.model.fit import Fit

RISK = 0.05


@dataclass(frozen=True, eq=False)
class AddedValue:
    """What some `columns` add to the `base` model, which is fitted on the same rows and folds without them.

    Attributes:
        chi2: The likelihood-ratio statistic, with its degrees of freedom `df` and its `p` value.
        auc_difference: The cross-validated AUC with the columns, less that without them.
    """

    columns: tuple[str, ...]
    base: "Fit"
    chi2: float
    df: int
    p: float
    auc_difference: Interval

    @property
    def is_useful(self) -> bool:
        """Whether the test is significant, and the cross-validated AUC rises by more than its standard error.

        The test alone is too generous where the rows are few.
        """
        gain = self.auc_difference
        return self.p < RISK and gain.value > (gain.high - gain.value) / z_for(0.95)


def likelihood_ratio_test(rows: Training, form: Form, names: Sequence[str]) -> tuple[float, int, float]:
    """The statistic, its degrees of freedom and its p-value, for some features whose terms are neither shrunk nor bent.

    With weights or repeated subjects, the statistic is divided by the terms' mean design effect (Rao and Scott 1984).
    """
    from scipy.special import chdtrc

    whole = learn(rows, replace(form, select=False, plain=frozenset(names)))
    likelihood, full = whole.likelihood, whole.estimate
    tested = full.active & [column.feature in names for column in whole.columns]
    if not tested.any():
        raise CutwiseError(f"{listed(names)} follows from the other features, so it can add nothing.")
    base = likelihood.maximised(full.active & ~tested, full.separating, ridges=full.ridges)
    # Without the other terms' penalties in the deviance, a mere shift in those terms would count as a gain.
    without, with_them = (
        likelihood.deviance(likelihood.matrix.times(each)) + full.ridges @ each**2
        for each in (base.coefficients, full.coefficients)
    )
    chi2 = max(float(without - with_them), 0)
    block, covariance = np.ix_(tested, tested), likelihood.covariance_if_independent(full)
    df = max(round(float(np.sum((1 - full.ridges * covariance.diagonal())[tested]))), 1)
    if rows.weights is not None or rows.subjects is not None:
        effects = np.linalg.solve(covariance[block], full.covariance[block])
        # In few rows that estimate is often too low, so it is held to what unequal weights cost by themselves (Kish).
        weights = np.ones(1) if rows.weights is None else rows.weights[rows.weights > 0]
        chi2 /= max(float(effects.diagonal().mean()), float(np.mean(weights**2) / weights.mean() ** 2))
    return chi2, df, max(float(chdtrc(df, chi2)), 1e-300)


def difference_in_auc(sample: Sample, base_scores: Floats) -> Interval:
    """The AUC of a sample less that of other scores for its rows, with DeLong's paired interval."""
    samples = sample, replace(sample, scores=base_scores)
    first, second = map(Curve.of, samples)
    gaps = placements(samples[0], first) - placements(samples[1], second)
    return paired(("", ""), (first, second), sample, gaps).difference
