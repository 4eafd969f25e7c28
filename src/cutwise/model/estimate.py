"""Logistic coefficients from statsmodels, with a weak penalty where the classes are separated."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from cutwise.core.arrays import Bools, Floats
from cutwise.core.errors import CutwiseError

MOST_STEPS = 200
USUAL_STEPS = 12
"""Newton's method takes more only to get past an outlier, or when a coefficient is running off to infinity."""
CERTAIN = 12
"""A row with these log odds on its own class says next to nothing about the coefficients."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """`covariance` is None for a penalised fit, for which the usual errors do not hold."""

    coefficients: Floats
    covariance: Floats | None

    @property
    def penalised(self) -> bool:
        return self.covariance is None


def estimate(matrix: Floats, outcomes: Bools, weights: Floats | None, *, penalised: bool = False) -> Estimate:
    """The maximum likelihood fit if there is one, or else one under a log-F(1, 1) prior on each slope."""
    weights = None if weights is None else weights / weights.mean()
    if not penalised and (fit := _newton(matrix, outcomes.astype(np.float64), weights)):
        return fit
    # The prior is one made-up row for each slope, half positive and half negative (Greenland and Mansournia 2015).
    made_up = np.eye(matrix.shape[1])[1:]
    halves = np.full(len(made_up), 0.5)
    weights = None if weights is None else np.append(weights, 2 * halves)
    if fit := _newton(np.vstack([matrix, made_up]), np.append(outcomes, halves), weights):
        return Estimate(fit.coefficients, None)
    raise CutwiseError("The logistic fit did not converge. Look for features with extreme values, and ignore them.")


def _newton(matrix: Floats, outcomes: Floats, weights: Floats | None) -> Estimate | None:
    """statsmodels' own loop stops on small changes of the coefficients, which an outlier makes meaningless.

    This one stops when no row's log odds change.
    """
    from statsmodels.discrete.discrete_model import Logit

    model, masses = Logit(outcomes, matrix, check_rank=False, hasconst=True), 1 if weights is None else weights

    def loss(log_odds: Floats) -> float:
        return float((masses * (np.logaddexp(0, log_odds) - outcomes * log_odds)).sum())

    coefficients, log_odds = np.zeros(matrix.shape[1]), np.zeros(len(matrix))
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError):
        for step in range(MOST_STEPS):
            residuals = masses * model.score_factor(coefficients)
            covariance = np.linalg.inv(matrix.T * (masses * -model.hessian_factor(coefficients)) @ matrix)
            change, worst = covariance @ (residuals @ matrix), loss(log_odds) * (1 + 1e-9)
            while np.isfinite(change).all() and loss(log_odds + matrix @ change) > worst:
                change /= 2
            coefficients = coefficients + change
            before, log_odds = log_odds, matrix @ coefficients
            settled = np.allclose(before, log_odds, rtol=1e-7, atol=1e-7)
            if (settled or step >= USUAL_STEPS) and not _determined(matrix, (2 * outcomes - 1) * log_odds < CERTAIN):
                return None
            if settled:
                if weights is not None:
                    covariance = covariance @ (matrix.T * residuals**2 @ matrix) @ covariance
                return Estimate(coefficients, covariance)
    return None


def _determined(matrix: Floats, in_doubt: Bools) -> bool:
    """Whether the rows whose class is still in doubt pin down every coefficient. If not, the classes are separated."""
    if in_doubt.all():
        return True
    rows = matrix[in_doubt]
    products = rows.T @ rows
    sizes = np.sqrt(products.diagonal())
    return bool(sizes.all() and np.linalg.eigvalsh(products / np.outer(sizes, sizes))[0] > 1e-13)
