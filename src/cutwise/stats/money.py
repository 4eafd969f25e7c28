"""A cost or a value for each row, and its sampling error."""

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.goals import Payoff
from cutwise.core.metrics import Confusion


def per_row(payoff: Payoff, at: Confusion) -> float:
    return float(payoff.metric(at) / at.total)


def money_influence(payoff: Payoff, at: Confusion) -> Floats:
    """What a row in tp, fp, fn and tn adds to the total, beyond what is expected of it.

    At an assumed prevalence the classes' shares are fixed, so a row is compared with its own class.
    """
    amounts, masses = np.array([payoff.tp, payoff.fp, payoff.fn, payoff.tn], np.float64), np.array(at.counts)
    if at.prevalence is None:
        return np.asarray(amounts - amounts @ masses / at.total)
    classes = np.array([at.positives, at.negatives])
    means = (amounts * masses).reshape(2, 2).sum(axis=0) / classes
    scales = np.array([at.prevalence, 1 - at.prevalence]) * at.total / classes
    return np.asarray(((amounts.reshape(2, 2) - means) * scales).ravel())


def spread(payoff: Payoff, at: Confusion) -> float:
    """The variance of one row's part in the total."""
    return float(money_influence(payoff, at) ** 2 @ np.array(at.counts) / at.total)
