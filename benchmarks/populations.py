"""Populations whose true ROC curve is known: each class is a distribution over a fine grid of scores."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import optimize, special, stats

from cutwise import Confusion
from cutwise.core.goals import find_goal

GRID = np.linspace(-8, 14, 8801)


def normal(mean, spread=1.0):
    return stats.norm.pdf(GRID, mean, spread)


def by_risk(density, log_odds, prevalence):
    """The two classes that a risk curve makes of one density, its intercept set to give the prevalence."""
    shift = optimize.brentq(lambda b: np.average(special.expit(log_odds + b), weights=density) - prevalence, -90, 90)
    risk = special.expit(log_odds + shift)
    return density * risk, density * (1 - risk), risk


def skewed(strength, prevalence):
    scores = np.exp(GRID / 2)
    return *(stats.gamma.pdf(scores, 2, scale=scale) * scores for scale in (1 + strength, 1)), scores


def miscalibrated(strength, prevalence):
    return *by_risk(normal(0), strength * (np.arcsinh(2 * GRID) + GRID / 4), prevalence)[:2], special.expit(GRID) ** 2


def ordinal(levels):
    def classes(strength, prevalence):
        return normal(strength), normal(0), np.digitize(GRID, np.linspace(-1, strength + 1, levels - 1))

    return classes


def jump(strength, prevalence):
    return *by_risk(normal(0), strength * (stats.norm.isf(prevalence) < GRID) + GRID / 5, prevalence)[:2], GRID


# From a strength and a prevalence: the positives' density, the negatives', and the score at each point of GRID.
FAMILIES = {
    "equal normals": lambda strength, prevalence: (normal(strength), normal(0), GRID),
    "unequal normals": lambda strength, prevalence: (normal(strength, 1.6), normal(0), GRID),
    "skewed": skewed,
    "bimodal": lambda strength, prevalence: (normal(0.6 * strength) + normal(1.5 * strength, 0.6), normal(0), GRID),
    "calibrated": lambda strength, prevalence: by_risk(normal(0), strength * GRID, prevalence),
    "miscalibrated": miscalibrated,
    "ordinal, 5 levels": ordinal(5),
    "ordinal, 11 levels": ordinal(11),
    "abrupt jump": jump,
}
SMOOTH = [name for name in FAMILIES if not name.startswith(("ordinal", "abrupt"))]


@dataclass(frozen=True, eq=False)
class Population:
    """`tpr` and `fpr` are the shares of each class at or above each of the rising `scores`."""

    prevalence: float
    scores: np.ndarray
    tpr: np.ndarray
    fpr: np.ndarray
    is_ordinal: bool

    @classmethod
    def of(cls, family, strength, prevalence):
        positives, negatives, scores = FAMILIES[family](strength, prevalence)
        distinct, first = np.unique(scores, return_index=True)
        tpr, fpr = (np.cumsum(each[::-1])[::-1][first] / each.sum() for each in (positives, negatives))
        tpr, fpr = np.append(tpr.clip(0, 1), 0), np.append(fpr.clip(0, 1), 0)
        is_ordinal = family.startswith("ordinal")
        return cls(prevalence, np.append(distinct, distinct[-1] + 1), tpr, fpr, is_ordinal)

    @property
    def auc(self):
        return -np.trapezoid(self.tpr, self.fpr)

    def draw(self, rows, rng):
        """Labels and scores, with at least two rows of each class."""
        while not 2 <= (labels := rng.random(rows) < self.prevalence).sum() <= rows - 2:
            pass
        return labels, self.scores_at(labels, rng.random(rows))

    def draw_subjects(self, subjects, alike, rng):
        """The same for rows of these subjects. `alike` is the latent correlation of one's labels, and of its scores."""

        def uniform(correlation):
            shared, own = rng.normal(size=subjects.max() + 1)[subjects], rng.normal(size=len(subjects))
            return special.ndtr(np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own)

        while True:
            labels = uniform(alike[0]) < self.prevalence
            if min(len(set(subjects[each])) for each in (labels, ~labels)) >= 2:
                return labels, self.scores_at(labels, uniform(alike[1]))

    def scores_at(self, labels, tails):
        """The scores that have these shares of their own class above them."""
        positive, negative = (np.interp(-tails, -rates, self.scores) for rates in (self.tpr, self.fpr))
        scores = np.where(labels, positive, negative)
        return np.floor(scores) if self.is_ordinal else scores

    def at(self, cutoff):
        cutoff = np.inf if cutoff is None else np.ceil(cutoff) if self.is_ordinal else cutoff
        tpr, fpr = (np.interp(cutoff, self.scores, rates) for rates in (self.tpr, self.fpr))
        positives, negatives = self.prevalence, 1 - self.prevalence
        return Confusion(positives * tpr, negatives * fpr, positives * (1 - tpr), negatives * (1 - fpr))

    @cache  # noqa: B019
    def best(self, goal, least_sensitivity=0):
        """The true best cut-off, by trying every one."""
        merit = find_goal(goal).merit(self.at(self.scores))
        return self.scores[np.nanargmax(np.where(self.tpr >= least_sensitivity, merit, np.nan))]

    def regret(self, goal, cutoff):
        merit = find_goal(goal).merit
        return merit(self.at(self.best(goal))) - merit(self.at(cutoff))


@cache
def population(family, auc, prevalence):
    strength = optimize.brentq(lambda each: Population.of(family, each, prevalence).auc - auc, 0.01, 9)
    return Population.of(family, strength, prevalence)
