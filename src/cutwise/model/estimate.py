"""Logistic coefficients by Newton's method, with a penalty on the terms that need one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cutwise.core.arrays import Bools, Floats, Ints
from cutwise.core.errors import CutwiseError
from cutwise.core.progress import checkpoint
from cutwise.model.matrix import Matrix, sample_of
from cutwise.scoring.backend import probability

MOST_STEPS = 200
USUAL_STEPS = 12
"""Newton's method takes more only to get past an outlier, or when a coefficient is running off to infinity."""
CERTAIN = 12
"""A row with these log odds on its own class says next to nothing about the coefficients."""
FIRST_RIDGE = 4.0
RIDGE_STEPS = 8
RIDGE_UPDATES = 4
RIDGE_RANGE = 0.02, 1e4
SHORT_STEP = 0.08
"""A step's error is about its square. This bounds the root mean square over each class of the held-out rows."""
SLIGHT_RIDGE = 1e-6
"""This takes the term of a level to 0 in a fold that holds all its rows."""
NO_POOL = -1


@dataclass(frozen=True, eq=False)
class Estimate:
    """Coefficients, with a place for each column of the matrix. Those that are not `active` are 0.

    `separating` marks the terms that were held finite by a prior, and `ridges` has each one's ridge penalty.
    """

    coefficients: Floats
    covariance: Floats
    active: Bools
    separating: Bools
    ridges: Floats

    def spread_over(self, active: Bools) -> "Estimate":
        """The same among more columns, of which these are the `active` ones."""
        places = np.eye(len(active))[active]
        separating = self.separating @ places > 0
        covariance = np.zeros((len(active),) * 2)
        covariance[np.ix_(active, active)] = self.covariance
        return Estimate(self.coefficients @ places, covariance, active, separating, self.ridges @ places)

    def without(self, terms: Sequence[int]) -> "Estimate":
        """The estimate with some terms held at 0, as far as the curvature at this one tells."""
        gone = list(terms)
        pull = np.linalg.solve(self.covariance[np.ix_(gone, gone)], self.covariance[gone]).T
        active = self.active.copy()
        active[gone] = False
        coefficients = (self.coefficients - pull @ self.coefficients[gone]) * active
        covariance = self.covariance - pull @ self.covariance[gone]
        return replace(self, coefficients=coefficients, covariance=covariance, active=active)


@dataclass(frozen=True, eq=False)
class Likelihood:
    """What is maximised. Columns with the same number in `pools` share a ridge penalty, which the data set.

    The search stops when no row's log odds change by more than `tolerance`. A test on the coefficients would be
    meaningless beside an outlier.
    """

    matrix: Matrix
    is_positive: Bools
    weights: Floats | None
    subjects: Ints | None
    pools: Ints
    tolerance: float

    def maximised(
        self, active: Bools, separating: Bools, near: Floats | None = None, ridges: Floats | None = None
    ) -> Estimate:
        """The fit of the `active` columns, starting from the log odds `near` and from `ridges` if they are given.

        The `separating` ones get a log-F(1, 1) prior (Greenland and Mansournia 2015), and so does any other that
        turns out to have no finite estimate.
        """
        own = replace(self, matrix=self.matrix.only(active), pools=self.pools[active])
        ridges = np.where(own.pools == NO_POOL, 0.0, FIRST_RIDGE) if ridges is None else ridges[active]
        may_separate = (own.pools == NO_POOL) & (np.arange(len(ridges)) > 0)
        separating = separating[active] & may_separate
        if near is None and (sample := sample_of(len(self.matrix))):
            near = own._from_sample(sample, may_separate, ridges)
        while not isinstance(found := own._newton(separating, ridges, near), Estimate):
            unheld = may_separate & ~separating
            if not unheld.any():
                raise CutwiseError("The logistic fit did not converge. Look for features with extreme values.")
            separating = separating | (found & unheld if (found & unheld).any() else unheld)
        return found.spread_over(active)

    def _from_sample(self, rows: slice, may_separate: Bools, ridges: Floats) -> Floats | None:
        """Log odds to start from, which save the first few passes over a long table."""
        weights = None if self.weights is None else self.weights[rows]
        sample = Likelihood(self.matrix.on(rows), self.is_positive[rows], weights, None, self.pools, tolerance=0.1)
        found = sample._newton(may_separate, ridges, None)
        return self.matrix.times(found.coefficients) if isinstance(found, Estimate) else None

    def without_each(self, estimate: Estimate, folds: Ints) -> Iterator[Floats | None]:
        """For each fold, all rows' log odds from the fit without it: by one Newton step from the fit of the whole.

        None if the step is too long to trust, as where terms rest on a few subjects or on heavy rows.
        """
        matrix, active = self.matrix.only(estimate.active), estimate.active
        coefficients = estimate.coefficients[active]
        log_odds = matrix.times(coefficients)
        residuals, curvatures = self._derivatives(log_odds)
        pulls, products = [], []
        rows_of_folds = [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]
        for rows in rows_of_folds:
            own = matrix.on(rows)
            pulls.append(own.sums(residuals[rows]))
            products.append(own.products(curvatures[rows]))
        penalties = _penalties(coefficients, estimate.separating[active], estimate.ridges[active]) + SLIGHT_RIDGE
        for fold, pull in enumerate(pulls):
            others = sum(products[:fold] + products[fold + 1 :], np.diag(penalties))
            move = matrix.times(np.linalg.solve(others, pull + SLIGHT_RIDGE * coefficients))
            held = rows_of_folds[fold]
            masses, classes = np.broadcast_to(self._masses, len(move))[held], self.is_positive[held]
            squares = np.bincount(classes, masses * np.minimum(move[held] ** 2, 1))
            yield log_odds - move if (squares <= SHORT_STEP**2 * np.bincount(classes, masses)).all() else None

    def deviance(self, log_odds: Floats) -> float:
        return 2 * float(np.sum(self._masses * np.logaddexp(0, -self._signs * log_odds)))

    def covariance_if_independent(self, estimate: Estimate) -> Floats:
        """The covariance that an estimate would have if the rows were independent and the weights were counts."""
        active, covariance = estimate.active, np.zeros_like(estimate.covariance)
        curvatures = self._derivatives(self.matrix.times(estimate.coefficients))[1]
        penalties = _penalties(estimate.coefficients, estimate.separating, estimate.ridges)[active]
        covariance[np.ix_(active, active)] = replace(self, matrix=self.matrix.only(active))._inverse(
            curvatures, penalties
        )
        return covariance

    @cached_property
    def _masses(self) -> Floats | float:
        return 1.0 if self.weights is None else self.weights / self.weights[self.weights > 0].mean()

    @cached_property
    def _signs(self) -> Floats:
        return np.where(self.is_positive, 1.0, -1.0)

    def _derivatives(self, log_odds: Floats) -> tuple[Floats, Floats]:
        """Each row's residual, and its curvature."""
        doubt = probability(-self._signs * log_odds)
        return self._masses * self._signs * doubt, self._masses * doubt * (1 - doubt)

    def _loss(self, log_odds: Floats, coefficients: Floats, separating: Bools, ridges: Floats) -> float:
        held = coefficients[separating]
        prior = (np.logaddexp(0, held) - held / 2).sum() + ridges @ coefficients**2 / 2
        against = -self._signs * log_odds
        return float((self._masses * (np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against))))).sum() + prior)

    def _inverse(self, curvatures: Floats, penalties: Floats) -> Floats:
        return np.linalg.inv(self.matrix.products(curvatures) + np.diag(penalties))

    def _start(self, separating: Bools, ridges: Floats, near: Floats | None) -> Floats:
        """One step of reweighted least squares from the log odds `near`, if that is better than nothing."""
        nothing = np.zeros(len(ridges))
        if near is None:
            return nothing
        residuals, curvatures = self._derivatives(near)
        start = self._inverse(curvatures, ridges + separating / 4) @ self.matrix.sums(curvatures * near + residuals)
        losses = [self._loss(self.matrix.times(each), each, separating, ridges) for each in (start, nothing)]
        return start if losses[0] < losses[1] else nothing

    def _newton(self, separating: Bools, ridges: Floats, near: Floats | None) -> Estimate | Bools:
        """The estimate, or else the columns that have no finite one."""
        with np.errstate(all="ignore"):
            try:
                return self._climb(separating, ridges, near)
            except np.linalg.LinAlgError:
                return np.ones(len(ridges), bool) if near is None else self._newton(separating, ridges, None)

    def _climb(self, separating: Bools, ridges: Floats, near: Floats | None) -> Estimate | Bools:
        coefficients, every = self._start(separating, ridges, near), np.ones(len(ridges), bool)
        log_odds = self.matrix.times(coefficients)
        for step in range(MOST_STEPS):
            checkpoint()
            residuals, curvatures = self._derivatives(log_odds)
            products = self.matrix.products(curvatures)
            pull = self.matrix.sums(residuals) - separating * (probability(coefficients) - 0.5)
            # Updating the ridges needs no pass over the rows, so it is done several times in each step.
            learned = ridges
            for _ in range(RIDGE_UPDATES if step < RIDGE_STEPS else 1):
                ridges, penalties = learned, _penalties(coefficients, separating, learned)
                covariance = np.linalg.inv(products + np.diag(penalties))
                change = covariance @ (pull - ridges * coefficients)
                if (learned := self._ridges(ridges, coefficients + change, covariance)) is ridges:
                    break
            if not np.isfinite(change).all():
                raise np.linalg.LinAlgError
            before, worst = log_odds, self._loss(log_odds, coefficients, separating, ridges) * (1 + 1e-9)
            move = self.matrix.times(change)
            while self._loss(before + move, coefficients + change, separating, ridges) > worst:
                change, move = change / 2, move / 2
            coefficients = coefficients + change
            log_odds = self.matrix.times(coefficients)
            settled = bool((np.abs(move) <= self.tolerance + 1e-7 * np.abs(log_odds)).all())
            if step < RIDGE_STEPS and learned is not ridges:
                ridges, settled = learned, False
            if settled or step >= USUAL_STEPS:
                undetermined = self._undetermined(~separating & (ridges == 0), log_odds)
                if undetermined[1:].any():
                    return undetermined
            if settled:
                if self.weights is not None or self.subjects is not None:
                    covariance = covariance @ (self._scatter(residuals) + np.diag(penalties)) @ covariance
                return Estimate(coefficients, covariance, every, separating, ridges)
        return every

    def _scatter(self, residuals: Floats) -> Floats:
        """The middle of the sandwich: the products of each row's pull on the coefficients, or each subject's."""
        if self.subjects is None:
            return self.matrix.products(residuals**2)
        count = len(np.unique(self.subjects))
        return self.matrix.products_by(self.subjects, residuals) * (count / max(count - 1, 1))

    def _ridges(self, ridges: Floats, coefficients: Floats, covariance: Floats) -> Floats:
        """MacKay's update of each pool's penalty: its effective parameters over its squared norm.

        The same array comes back once none would change by a tenth.
        """
        shrunk = ridges > 0
        pools = self.pools[shrunk]
        effective = np.bincount(pools, 1 - ridges[shrunk] * covariance.diagonal()[shrunk])
        norms = np.bincount(pools, coefficients[shrunk] ** 2)
        learned = ridges.copy()
        # A twentieth of a parameter of doubt keeps the penalty of a useless pool from growing without end.
        learned[shrunk] = np.clip((effective + 0.05) / (norms + 0.0005), *RIDGE_RANGE)[pools]
        return ridges if np.allclose(learned, ridges, rtol=0.1) else learned

    def _undetermined(self, free: Bools, log_odds: Floats) -> Bools:
        """The free columns that the rows whose class is still in doubt do not pin down: they separate the classes."""
        in_doubt = (self._signs * log_odds < CERTAIN) & (self._masses > 0)
        undetermined = np.zeros(len(free), bool)
        for rows in () if in_doubt.all() else filter(None, (sample_of(len(in_doubt)), slice(None))):
            products = self.matrix.on(rows).products(in_doubt[rows].astype(np.float64))[np.ix_(free, free)]
            sizes = np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), 1))
            values, vectors = np.linalg.eigh(products / np.outer(sizes, sizes))
            undetermined[free] = (vectors[:, values < 1e-13] ** 2).sum(axis=1) > 1e-8
            if not undetermined.any():
                break
        return undetermined


def _penalties(coefficients: Floats, separating: Bools, ridges: Floats) -> Floats:
    """The curvature that the priors add."""
    prior = probability(coefficients)
    return np.asarray(ridges + separating * prior * (1 - prior))
