"""Learn a model from training rows. All that depends on the rows happens here, so that each fold repeats it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cutwise.core.arrays import Bools, Floats
from cutwise.core.decimals import rounded
from cutwise.model.bases import Basis, Column, Form, basis_of
from cutwise.model.estimate import NO_POOL, Estimate, Likelihood
from cutwise.model.features import Training
from cutwise.model.matrix import Matrix, sample_of
from cutwise.model.selection import Dropped, by_inflation, by_p_value
from cutwise.scoring.scorers import Model

SCORE = "probability"
INTERCEPT = Column("(Intercept)", "", "indicator")
EXACT, AMPLE, ROUGH = 1e-7, 1e-4, 1e-2
"""Tolerances on the last step. The error after it is about its square: for a small table, a long one and a fold."""


@dataclass(frozen=True, eq=False)
class Learned:
    """A fit with its workings. `one_class` marks the columns that indicate a group of a single class."""

    bases: Sequence[Basis]
    columns: Sequence[Column]
    likelihood: Likelihood
    estimate: Estimate
    one_class: Bools
    dropped: Sequence[Dropped]

    def places(self) -> Iterator[tuple[Basis, slice]]:
        """Each basis, with the place of its columns."""
        return _places(self.bases)

    def names(self, marked: Bools) -> list[str]:
        return [column.name for column, is_marked in zip(self.columns, marked, strict=True) if is_marked]

    def model(self) -> Model:
        """The model in the features' own units. A feature with no term left is not in it."""
        return model_of(self.bases, self.estimate.coefficients, self.estimate.active)


def _places(bases: Sequence[Basis]) -> Iterator[tuple[Basis, slice]]:
    start = 1
    for basis in bases:
        yield basis, slice(start, start + len(basis.columns))
        start += len(basis.columns)


def model_of(bases: Sequence[Basis], coefficients: Floats, active: Bools | None = None) -> Model:
    """The model that has these coefficients on the `active` columns of a design, which by default are all."""
    coefficients = coefficients.round(12)
    active = np.ones(len(coefficients), bool) if active is None else active
    effects = [basis.effect(coefficients[place]) for basis, place in _places(bases) if active[place].any()]
    intercept = coefficients[0] + sum(offset for _, offset in effects)
    return Model(SCORE, rounded(intercept), tuple(effect for effect, _ in effects))


def design(bases: Sequence[Basis], rows: Training) -> Matrix:
    """The design matrix of some rows: the intercept's column, and then those of each basis."""
    kinds = [INTERCEPT.storage, *(column.storage for basis in bases for column in basis.columns)]
    features = {feature.name: feature for feature in rows.features}
    return Matrix.of(len(rows), np.array(kinds), (part for each in bases for part in each.parts(features[each.name])))


def learn(rows: Training, form: Form, *, near: Floats | None = None, separating: Collection[str] = ()) -> Learned:
    """Fit a model. A fold starts from the log odds `near`, and holds the terms that were `separating` in the whole."""
    bases = [basis_of(feature, rows.is_positive, form) for feature in rows.features]
    columns = [INTERCEPT, *(column for basis in bases for column in basis.columns)]
    matrix = design(bases, rows)

    redundant = np.array([column.redundant for column in columns])
    active = matrix.independent(~redundant) | redundant
    dropped = [Dropped(columns[place].name, "collinearity") for place in np.flatnonzero(~active)]
    if form.select:
        for place, vif in by_inflation(matrix, inflatable(columns, active)):
            dropped.append(Dropped(columns[place].name, "VIF", vif))
            active[place] = False
    _drop_orphaned_ramps(columns, active)

    is_indicator = np.array([column.kind == "indicator" for column in columns])
    known = 1.0 if rows.weights is None else np.sign(rows.weights)
    positives, negatives = (matrix.sums(each * known) for each in (rows.is_positive, ~rows.is_positive))
    one_class = is_indicator & ((positives == 0) | (negatives == 0))
    pools = {pool: number for number, pool in enumerate(dict.fromkeys(each.pool for each in columns if each.pool))}
    numbers = np.array([pools.get(column.pool or "", NO_POOL) for column in columns])
    tolerance = ROUGH if near is not None else AMPLE if sample_of(len(rows)) else EXACT
    likelihood = Likelihood(matrix, rows.is_positive, rows.weights, rows.subjects, numbers, tolerance)
    estimate = likelihood.maximised(active, one_class | [column.name in separating for column in columns], near)
    if form.select:
        estimate, insignificant = by_p_value(likelihood, columns, estimate)
        dropped += insignificant
    return Learned(bases, columns, likelihood, estimate, one_class, dropped)


def inflatable(columns: Sequence[Column], active: Bools) -> Bools:
    """The columns that have a variance inflation factor."""
    return np.logical_and(active, [column is not INTERCEPT and not column.redundant for column in columns])


def _drop_orphaned_ramps(columns: Sequence[Column], active: Bools) -> None:
    for place, column in enumerate(columns):
        if column.kind == "ramp":
            active[place] = active[place - 1]
