"""Backward selection, as analysts do it by hand: first by variance inflation, then by p-value."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cutwise.core.arrays import Bools
from cutwise.model.bases import Column
from cutwise.model.estimate import Estimate, Likelihood
from cutwise.model.matrix import Matrix

MOST_VIF = 5
MOST_P = 0.05
CLOSE_P = 0.3
"""Above this, a p-value from the last fit's curvature is enough to drop a term without fitting again."""


@dataclass(frozen=True)
class Dropped:
    """A term that is not in the model, and the `value` of the figure that it went by."""

    name: str
    by: Literal["collinearity", "VIF", "p"]
    value: float | None = None


def by_inflation(matrix: Matrix, among: Bools) -> list[tuple[int, float]]:
    """The columns to drop, in order, each with its VIF at the time."""
    places = np.flatnonzero(among)
    inverse, dropped = matrix.inflation(among), []
    while len(places) and inverse.diagonal().max() > MOST_VIF:
        # Of two that tie, as any two alone do, the later goes.
        worst = int(np.flatnonzero(inverse.diagonal() >= inverse.diagonal().max() * (1 - 1e-9))[-1])
        dropped.append((int(places[worst]), float(inverse[worst, worst])))
        inverse = inverse - np.outer(inverse[worst], inverse[worst]) / inverse[worst, worst]
    return dropped


def by_p_value(likelihood: Likelihood, columns: Sequence[Column], estimate: Estimate) -> tuple[Estimate, list[Dropped]]:
    """The fit in which every term is significant, or only one is left, and those that went."""
    groups = _tested_together(columns, estimate.active)
    dropped, is_exact = list[Dropped](), True
    while True:
        p_values = _p_values(estimate, groups)
        worst = max(p_values, key=p_values.__getitem__, default="")
        p = p_values[worst] if len(groups) > 1 else 0
        if p <= CLOSE_P and not is_exact:
            near = likelihood.matrix.times(estimate.coefficients)
            estimate, is_exact = likelihood.maximised(estimate.active, estimate.separating, near, estimate.ridges), True
        elif p <= MOST_P:
            return estimate, dropped
        else:
            dropped.append(Dropped(worst, "p", p))
            estimate, is_exact = estimate.without(groups.pop(worst)), False


def _tested_together(columns: Sequence[Column], active: Bools) -> dict[str, list[int]]:
    """A number's ramps go with its slope, and a category's shrunk levels with each other."""
    groups = defaultdict(list)
    for place in np.flatnonzero(active).tolist()[1:]:
        column = columns[place]
        groups[column.feature if column.redundant else column.name].append(place)
    return groups


def _p_values(estimate: Estimate, groups: Mapping[str, list[int]]) -> dict[str, float]:
    """Wald's test of each group, on its effective number of parameters where they are shrunk."""
    from scipy.special import chdtrc

    coefficients, covariance = estimate.coefficients, estimate.covariance
    effective = (1 - estimate.ridges * covariance.diagonal()).tolist()

    def statistic(places: list[int]) -> float:
        if len(places) == 1:
            return float(coefficients[places[0]] ** 2 / max(covariance[places[0], places[0]], 1e-300))
        return float(coefficients[places] @ np.linalg.solve(covariance[np.ix_(places, places)], coefficients[places]))

    freedoms = [max(sum(effective[place] for place in places), 1) for places in groups.values()]
    p_values = chdtrc(freedoms, np.maximum([statistic(places) for places in groups.values()], 0))
    return dict(zip(groups, p_values.tolist(), strict=True))
