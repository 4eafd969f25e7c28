"""Logistic coefficients from statsmodels, with a weak penalty where the classes are separated."""

import warnings
from dataclasses import dataclass

import numpy as np

from cutwise.core.arrays import Bools, Floats
from cutwise.core.errors import CutwiseError

MOST_ITERATIONS = 25
"""Newton's method needs under ten unless a coefficient is running off to infinity."""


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
    if not penalised and (fit := _newton(matrix, outcomes.astype(np.float64), weights, MOST_ITERATIONS)):
        return fit
    # The prior is one made-up row for each slope, half positive and half negative (Greenland and Mansournia 2015).
    made_up = np.eye(matrix.shape[1])[1:]
    halves = np.full(len(made_up), 0.5)
    weights = None if weights is None else np.append(weights, 2 * halves)
    if fit := _newton(np.vstack([matrix, made_up]), np.append(outcomes, halves), weights, 200):
        return Estimate(fit.coefficients, None)
    raise CutwiseError("The logistic fit did not converge. Look for features with extreme values, and ignore them.")


def _newton(matrix: Floats, outcomes: Floats, weights: Floats | None, iterations: int) -> Estimate | None:
    from statsmodels.discrete.discrete_model import Logit
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    options = {
        "method": "newton",
        "maxiter": iterations,
        "start_params": np.zeros(matrix.shape[1]),
        "disp": False,
    }
    # Separation shows as a failure to converge, which the caller deals with; the warnings would only repeat that.
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        try:
            if weights is None:
                result = Logit(outcomes, matrix, check_rank=False, hasconst=True).fit(**options)
            else:
                model = GLM(outcomes, matrix, Binomial(), var_weights=weights, hasconst=True)
                result = model.fit(**options, max_start_irls=0, cov_type="HC0")
            fit = Estimate(result.params, result.cov_params())
        except (np.linalg.LinAlgError, ValueError):
            return None
    return fit if result.mle_retvals["converged"] and np.isfinite(fit.coefficients).all() else None
