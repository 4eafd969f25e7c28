"""Scores that are the saved model's own, in an order that comes from models which had not seen the row.

Pooled out-of-fold probabilities would give identical rows several scores, and a cut-off among those would flag other
rows than the rule does. Here the rows swap the saved model's scores among themselves. So each cut-off flags exactly as
many as the rule will, and cross-validation says how many of them are positive.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from cutwise.core.arrays import Array, Bools, Floats, Ints
from cutwise.core.errors import CutwiseError
from cutwise.core.progress import Progress
from cutwise.model.bases import Form
from cutwise.model.features import BLANK, Training
from cutwise.model.learning import Learned, learn
from cutwise.scoring.backend import InMemory

FOLDS = 5
SEED = 0
MOST_REPEATS = 10
STEADY_ROWS = 5000
"""A smaller table is split again and again, until about this many rows or subjects have been held out."""
MOST_ROWS_REPEATED = 50_000
LARGE_ROWS, LARGE_CLASS = 20_000, 1_000


def by_contents(rows: Training) -> tuple[Ints, Ints]:
    """An order of the rows that their contents fix, and in that order a number that identical rows share.

    No name plays a part, of a column, a level or a subject. A level is known by its numbers of rows and of positives,
    and among levels that are alike in both, by the rows that it is in.
    """
    numbers = [each.values for each in rows.features if each.levels is None]
    numbers.sort(key=lambda values: -_separation(values, rows.is_positive))
    groupings = [each.values - BLANK for each in rows.features if each.levels is not None]
    groupings += [] if rows.subjects is None else [rows.subjects]
    signatures = [np.bincount(each) * len(rows) + np.bincount(each, rows.is_positive) for each in groupings]
    places = sorted(range(len(groupings)), key=lambda place: sorted(signatures[place].tolist()))
    keys: list[Array] = [*numbers, *(signatures[place][groupings[place]] for place in places), rows.is_positive]
    order, twins = _sorted(
        [
            *keys,
            *(
                each
                for each in (rows.weights, rows.is_treated, rows.follow_up.times if rows.follow_up else None)
                if each is not None
            ),
        ]
    )
    if twins[-1] + 1 == len(rows) or not groupings:
        return order, twins
    ranks = np.empty(len(rows), np.int64)
    ranks[order] = twins
    marks = np.random.default_rng(0).integers(2**24, size=len(rows))[ranks]
    return _sorted([ranks, *(np.bincount(groupings[place], marks)[groupings[place]] for place in places)])


def _separation(values: Floats, is_positive: Bools) -> float:
    """How far apart the classes' means are, as a share of the range. It tells columns apart in any unit."""
    with np.errstate(all="ignore"):
        values = np.nan_to_num((values - np.nanmin(values)) / (np.nanmax(values) - np.nanmin(values)))
    return round(abs(float(values @ (is_positive - is_positive.mean()))) / len(values), 10)


def _sorted(keys: list[Array]) -> tuple[Ints, Ints]:
    """The order of rows by these keys, and in that order a number that rows with equal keys share."""
    import polars as pl

    frame = pl.DataFrame({str(place): values for place, values in enumerate(keys)})
    order = frame.select(pl.arg_sort_by(frame.columns)).to_series().to_numpy().astype(np.int64)
    alike = np.arange(len(order) - 1)
    for key in keys:
        first, second = key[order[alike]], key[order[alike + 1]]
        alike = alike[(first == second) | ((first != first) & (second != second))]
    differs = np.ones(len(order) - 1, bool)
    differs[alike] = False
    return order, np.cumsum(np.append(False, differs))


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

    def log_odds(self, rows: Training, form: Form, whole: Learned, final: Floats, progress: Progress) -> Floats:
        """The `final` model's log odds, dealt to the rows in their out-of-fold order."""
        return self.in_held_out_order(rows, final, partial(self._without_each, rows, form, whole, final), progress)

    def in_held_out_order(
        self,
        rows: Training,
        final: Floats,
        without_each: Callable[[Ints], Iterable[Floats]],
        progress: Progress,
    ) -> Floats:
        """The same for any model.

        Given each row's fold, `without_each` scores all rows by a model without each fold.
        """
        rng, places = np.random.default_rng(SEED), np.empty((self.repeats, len(rows)))
        for repeat in range(self.repeats):
            folds, ranks = self.dealt(rows, rng), np.empty(len(rows), np.int64)
            for fold, scores in enumerate(without_each(folds)):
                progress(f"Fitting fold {repeat * self.count + fold + 1} of {self.repeats * self.count}")
                held = np.flatnonzero(folds == fold)
                ranks[held] = _doubled_ranks(scores, held)
            order = _order(ranks, rng)
            places[repeat, order] = np.arange(len(rows))
        order = _order(_typical(places, rows.is_positive), rng) if self.repeats > 1 else order
        return _dealt_in_order(final, order, rows.sampling_weights)

    def _without_each(self, rows: Training, form: Form, whole: Learned, final: Floats, folds: Ints) -> Iterator[Floats]:
        """For each fold, all rows' log odds from a model that never saw it.

        In a large table no fold moves a median or a knot, and most move the coefficients so little that one step does.
        """
        rarer = min(np.count_nonzero(rows.is_positive), np.count_nonzero(~rows.is_positive))
        is_large = len(rows) >= LARGE_ROWS and _subjects(rows).max() >= STEADY_ROWS and rarer >= LARGE_CLASS
        stepped = (
            whole.likelihood.without_each(whole.estimate, folds)
            if is_large and not form.select
            else [None] * self.count
        )
        separating = set(whole.names(whole.estimate.separating))
        for fold, scores in enumerate(stepped):
            if scores is None:
                kept = np.flatnonzero(folds != fold)
                scores = (
                    learn(rows.on(kept), form, near=final[kept], separating=separating).model().measure(InMemory(rows))
                )
            yield scores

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


def _doubled_ranks(scores: Floats, held: Ints) -> Ints:
    """Twice the mid-rank of each held-out row among all rows."""
    ordered, rising, ranks = np.sort(scores), np.argsort(scores[held]), np.empty(len(held), np.int64)
    ranks[rising] = sum(np.searchsorted(ordered, scores[held[rising]], side) for side in ("left", "right"))
    return ranks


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
    dealt = np.empty(len(scores))
    if weights is None:
        dealt[order] = np.sort(scores)
        return dealt
    rising = np.argsort(scores, kind="stable")
    middles = np.cumsum(weights[order]) - weights[order] / 2
    dealt[order] = scores[rising][np.searchsorted(np.cumsum(weights[rising])[:-1], middles)]
    return dealt
