"""A cost or a value for each row, and its sampling error. `amounts` are those of tp, fp, fn and tn."""

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.metrics import Confusion

FEW_ROWS = 10


def per_row(amounts: Floats, at: Confusion) -> float:
    return float(amounts @ np.array(at.restated.counts) / (at.total or 1))


def money_influence(amounts: Floats, at: Confusion) -> Floats:
    """What a row in tp, fp, fn and tn adds to the total, beyond what is expected of it.

    At an assumed prevalence the classes' shares are fixed, so a row is compared with its own class.
    """
    masses = np.array(at.counts)
    if at.prevalence is None:
        return np.asarray(amounts - amounts @ masses / at.total)
    classes = np.array([at.positives, at.negatives])
    means = (amounts * masses).reshape(2, 2).sum(axis=0) / classes
    scales = np.array([at.prevalence, 1 - at.prevalence]) * at.total / classes
    return np.asarray(((amounts.reshape(2, 2) - means) * scales).ravel())


def spread(amounts: Floats, at: Confusion) -> float:
    """The variance of one row's part in the total."""
    return float(money_influence(amounts, at) ** 2 @ np.array(at.counts) / at.total)


def rests_on_few_rows(takings: Floats, rows: int) -> bool:
    """Whether a few of many rows make up most of the money, judged by Kish's effective number of rows."""
    return bool(rows >= 10 * FEW_ROWS and np.abs(takings[0]).sum() ** 2 < FEW_ROWS * takings[1].sum())


def cell_amounts(takings: Floats, at: Confusion, otherwise: Floats) -> tuple[Floats, float]:
    """Where rows have their own amounts: each cell's mean, and the variance that is left within the cells.

    `takings` has the cells' sums of the money, and of its square. An empty cell has its amount from `otherwise`.
    """
    masses = np.array(at.counts, np.float64)
    means = np.divide(takings[0], masses, out=np.array(otherwise, np.float64), where=masses > 0)
    scales = np.divide(at.restated.counts, masses, out=np.ones(4), where=masses > 0)
    return means, max(float(scales**2 @ (takings[1] - masses * means**2) / (at.total or 1)), 0)
