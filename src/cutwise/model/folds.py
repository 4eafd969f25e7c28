"""Scores that are the saved model's own, in an order that comes from models which had not seen the row.

Pooled out-of-fold probabilities would give identical rows several scores, and a cut-off among those would flag other
rows than the rule does. Here the rows swap the saved model's scores among themselves. So each cut-off flags exactly as
many as the rule will, and cross-validation says how many of them are positive.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from cutwise.core.arrays import Bools, Floats, Ints
from cutwise.core.errors import CutwiseError
from cutwise.model.bases import Form
from cutwise.model.features import Training
from cutwise.model.learning import learn
from cutwise.scoring.backend import InMemory

FOLDS = 5
MOST_REPEATS = 10
STEADY_ROWS = 5000
"""A smaller table is split again and again, until about this many rows or subjects have been held out."""
MOST_ROWS_REPEATED = 50_000


def by_contents(rows: Training) -> tuple[Ints, Ints]:
    """An order of the rows that their contents fix, and in that order a number that identical rows share."""
    import polars as pl

    features = sorted(rows.features, key=lambda feature: feature.name)
    keys = [rows.is_positive, *(each.values for each in features)]
    keys += [each for each in (rows.weights, rows.subjects) if each is not None]
    frame = pl.DataFrame({str(place): values for place, values in enumerate(keys)})
    order = frame.select(pl.arg_sort_by(frame.columns)).to_series()
    differs = pl.any_horizontal(pl.all().ne_missing(pl.all().shift()))
    return order.to_numpy().astype(np.int64), frame[order].select(differs.cum_sum()).to_series().to_numpy()


@dataclass(frozen=True)
class Folds:
    """Stratified cross-validation, `repeats` times over."""

    count: int
    repeats: int

    @classmethod
    def suiting(cls, rows: Training) -> "Folds":
        """A subject's rows count as one."""
        subjects = _subjects(rows)
        fewest = min(np.count_nonzero(np.bincount(subjects[each])) for each in (rows.is_positive, ~rows.is_positive))
        if fewest < 2:
            raise CutwiseError(
                "A class has only one row or subject, so none of it can be held out. A fit needs more of it."
            )
        repeats = min(STEADY_ROWS // int(subjects.max() + 1), MOST_ROWS_REPEATED // len(rows), MOST_REPEATS)
        return cls(min(FOLDS, int(fewest)), max(repeats, 1))

    def log_odds(
        self, rows: Training, form: Form, final: Floats, separating: Collection[str], progress: Callable[[str], object]
    ) -> Floats:
        """The `final` model's log odds, dealt to the rows in their out-of-fold order."""
        rng, places = np.random.default_rng(0), np.empty((self.repeats, len(rows)))
        for repeat in range(self.repeats):
            folds, ranks = self.dealt(rows, rng), np.empty(len(rows), np.int64)
            for fold in range(self.count):
                progress(f"Fitting fold {repeat * self.count + fold + 1} of {self.repeats * self.count}")
                held = folds == fold
                model = learn(rows.on(np.flatnonzero(~held)), form, near=final[~held], separating=separating).model()
                ranks[held] = _doubled_ranks(model.measure(InMemory(rows)), held)
            places[repeat, _order(ranks, rng)] = np.arange(len(rows))
        return _dealt_in_order(final, _order(_typical(places, rows.is_positive), rng), rows.weights)

    def dealt(self, rows: Training, rng: np.random.Generator) -> Ints:
        """Each row's fold. Subjects with both classes, then with only positives, then the rest, are dealt in turn."""
        subjects = _subjects(rows)
        has_positive, has_negative = (np.bincount(subjects, each) > 0 for each in (rows.is_positive, ~rows.is_positive))
        folds, mixed = np.empty(len(has_positive), np.int8), has_positive & has_negative
        for kind, start in ((mixed, 0), (~has_negative, mixed.sum()), (~has_positive, mixed.sum())):
            members = np.flatnonzero(kind)
            folds[rng.permutation(members)] = (start + np.arange(len(members))) % self.count
        return folds[subjects]


def _subjects(rows: Training) -> Ints:
    return np.arange(len(rows)) if rows.subjects is None else rows.subjects


def _doubled_ranks(scores: Floats, held: Bools) -> Ints:
    """Twice the mid-rank of each held-out row among all rows."""
    ordered = np.sort(scores)
    return np.searchsorted(ordered, scores[held], "left") + np.searchsorted(ordered, scores[held], "right")


def _order(keys: Floats, rng: np.random.Generator) -> Ints:
    """The rows from the lowest key up, with ties in a random order, which knows nothing of the labels."""
    shuffled = rng.permutation(len(keys))
    return shuffled[np.argsort(keys[shuffled], kind="stable")]


def _typical(places: Floats, is_positive: Bools) -> Floats:
    """Places that give the mean of the repeats' curves: the k-th row of a class gets the mean k-th place.

    A row's own mean place would not do. Leaving a positive out lowers its level a little, so among levels of equal
    risk every positive would come out just below every negative.
    """
    typical = np.empty(len(is_positive))
    for members in (np.flatnonzero(is_positive), np.flatnonzero(~is_positive)):
        own = places[:, members]
        typical[members[np.argsort(own.mean(axis=0), kind="stable")]] = np.sort(own, axis=1).mean(axis=0)
    return typical


def dealt_within(groups: Ints, final: Floats, held_out: Floats, weights: Floats | None) -> Floats:
    """Each group's own `final` scores in the order of the `held_out`, so that it flags as many as the rule does."""
    rng, dealt = np.random.default_rng(0), np.empty(len(final))
    for rows in np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1]):
        masses = None if weights is None else weights[rows]
        dealt[rows] = _dealt_in_order(final[rows], _order(held_out[rows], rng), masses)
    return dealt


def _dealt_in_order(scores: Floats, order: Ints, weights: Floats | None) -> Floats:
    """For each row, the score that has as much weight below it as the row has in this order."""
    masses = np.ones(len(scores)) if weights is None else weights
    rising = np.argsort(scores, kind="stable")
    middles = np.cumsum(masses[order]) - masses[order] / 2
    dealt = np.empty(len(scores))
    dealt[order] = scores[rising][np.searchsorted(np.cumsum(masses[rising])[:-1], middles)]
    return dealt
