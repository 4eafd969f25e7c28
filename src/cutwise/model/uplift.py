"""A model of what an action does to each row, learned from rows of which a random part was treated.

It is one logistic model. Each term has a coefficient that the two groups share, and another for how the treated differ
from the controls. Most such differences are too small to be seen, so the data decide how far to shrink them: first all
alike, and then each by itself, which frees the few that are clear (MacKay's evidence approximation).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cutwise.core.arrays import Floats, Ints
from cutwise.model.bases import Basis, Column, Form, basis_of
from cutwise.model.features import Training
from cutwise.model.learning import INTERCEPT, design, model_of
from cutwise.model.matrix import Matrix
from cutwise.scoring.backend import InMemory, probability
from cutwise.scoring.scorers import UpliftModel

EFFECT = "effect"
MOST_STEPS = 30
LONGEST_STEP = 3.0
TOLERANCE = 0.05
"""Newton's method stops when the typical row's log odds move by less than this. The error is then about its square."""
SHARED_UPDATES = 12
OWN_UPDATES = 2
FIRST_RIDGE = 10.0
SLIGHT_RIDGE = 0.01
MOST_RIDGE = 1e5
NOT_RANDOM_P = 0.001


def learn_uplift(rows: Training, form: Form, near: UpliftModel | None = None) -> UpliftModel:
    """Fit the model to rows that say who was treated.

    A fold starts from the log odds of the model that it is `near`.
    """
    assert rows.is_treated is not None
    bases = [basis_of(feature, rows.is_positive, form) for feature in rows.features]
    groups = [rows.on(np.flatnonzero(each)) for each in (~rows.is_treated, rows.is_treated)]
    scale = 1 if rows.weights is None else rows.weights.sum() / (rows.weights @ rows.weights)
    arms = [_Arm.of(bases, group, scale, side) for group, side in zip(groups, (-0.5, 0.5), strict=True)]
    columns = [INTERCEPT, *(column for basis in bases for column in basis.columns)]
    share = np.average(rows.is_positive, weights=rows.weights)
    log_odds = [np.full(len(group), np.log(share / (1 - share))) for group in groups]
    if near:
        log_odds = [
            model.measure(InMemory(group)) for model, group in zip((near.untreated, near.treated), groups, strict=True)
        ]
    for _ in range(MOST_STEPS):
        curvature, pull = (np.add(*each) for each in zip(*map(_Arm.quadratic, arms, log_odds), strict=True))
        coefficients = _shrunk(curvature, pull, columns)
        moves = [arm.matrix.times(arm.own(coefficients)) - own for arm, own in zip(arms, log_odds, strict=True)]
        if np.mean(np.concatenate(moves) ** 2) < TOLERANCE**2:
            break
        log_odds = [own + move.clip(-LONGEST_STEP, LONGEST_STEP) for own, move in zip(log_odds, moves, strict=True)]
    untreated, treated = (model_of(bases, arm.own(coefficients)) for arm in arms)
    return UpliftModel(EFFECT, untreated, treated)


@dataclass(frozen=True, eq=False)
class _Arm:
    """The controls or the treated. Their coefficients are the shared ones, plus `side` times the differences."""

    matrix: Matrix
    outcomes: Floats
    masses: Floats | float
    side: float

    @classmethod
    def of(cls, bases: Sequence[Basis], rows: Training, scale: float, side: float) -> "_Arm":
        return cls(
            design(bases, rows), rows.is_positive * 1.0, 1 if rows.weights is None else scale * rows.weights, side
        )

    def own(self, coefficients: Floats) -> Floats:
        shared, differences = np.split(coefficients, 2)
        return np.asarray(shared + self.side * differences)

    def quadratic(self, log_odds: Floats) -> tuple[Floats, Floats]:
        """The two sides of the equations of one Newton step from these log odds, before any penalty."""
        risks = probability(log_odds)
        curvatures = self.masses * risks * (1 - risks)
        pull = self.matrix.sums(curvatures * log_odds + self.masses * (self.outcomes - risks))
        sides = np.array([1, self.side])
        return np.kron(np.outer(sides, sides), self.matrix.products(curvatures)), np.kron(sides, pull)


def _shrunk(curvature: Floats, pull: Floats, columns: Sequence[Column]) -> Floats:
    """The coefficients under the ridge penalties that make the data most likely. The two intercepts have none."""
    ridges = np.tile(np.where([each is INTERCEPT for each in columns], SLIGHT_RIDGE, FIRST_RIDGE), 2)
    is_shrunk = ridges > SLIGHT_RIDGE
    for pools in _pools(columns):
        covariance = np.linalg.inv(curvature + np.diag(ridges))
        effective = np.bincount(pools, 1 - ridges * covariance.diagonal())
        norms = np.bincount(pools, (covariance @ pull) ** 2)
        learned = np.clip(effective / np.maximum(norms, 1e-300), 10 * SLIGHT_RIDGE, MOST_RIDGE)
        ridges = np.where(is_shrunk, learned[pools], ridges)
    return np.asarray(np.linalg.solve(curvature + np.diag(ridges), pull))


def _pools(columns: Sequence[Column]) -> Iterator[Ints]:
    """For each update of the penalties, a number for each coefficient. Those with the same number share a penalty."""
    shared = np.unique([column.pool or column.name for column in columns], return_inverse=True)[1]
    together = np.arange(len(columns)).clip(max=1)
    apart = np.unique(
        [column.pool if column.sparse else f"{at}" for at, column in enumerate(columns)], return_inverse=True
    )[1]
    for differences in [together] * SHARED_UPDATES + [apart] * OWN_UPDATES:
        yield np.append(shared, len(columns) + differences)


def predictors_of_treatment(rows: Training, form: Form) -> list[str]:
    """The features that differ between the treated and the controls beyond chance, the clearest first.

    Each feature's terms get a score test, which allows for any weights and repeated subjects.
    """
    from scipy.special import chdtrc

    assert rows.is_treated is not None
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    residuals = weights * (rows.is_treated - np.average(rows.is_treated, weights=weights))
    statistics = {}
    for feature in rows.features:
        matrix = design([basis_of(feature, rows.is_positive, form)], rows)
        products = (
            matrix.products(residuals**2) if rows.subjects is None else matrix.products_by(rows.subjects, residuals)
        )
        pull = matrix.sums(residuals)
        solution, _, rank, _ = np.linalg.lstsq(products, pull, rcond=1e-10)
        if rank > 1 and chdtrc(rank - 1, pull @ solution) < NOT_RANDOM_P / len(rows.features):
            statistics[feature.name] = pull @ solution
    return sorted(statistics, key=lambda name: -statistics[name])
