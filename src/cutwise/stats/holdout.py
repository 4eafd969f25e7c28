"""What a way of choosing gives on rows that it has not seen: cross-validation on the tally."""

from collections.abc import Callable

import numpy as np

from cutwise.core.arrays import Floats, Ints
from cutwise.core.tally import Tally

FOLDS = 10


def optimism(
    tally: Tally, pick: Callable[[Tally], float | None], *, repeats: int, rng: np.random.Generator
) -> Floats | None:
    """How many more of each class a cut-off flags among the rows that chose it than among as many new ones.

    `pick` returns a signed cut-off, or None if it finds none. Each fold is compared with the whole sample at
    the cut-off picked without it, so folds that pick another part of the curve do not drag the counts there.
    A class of one row cannot be held out.
    """
    if min(tally.positives, tally.negatives) < 2:
        return None
    steps, sizes = tally.steps, tally.sums[:, -1]
    excess, judged = np.zeros(2), np.zeros(2)
    for _ in range(repeats):
        for held in np.stack([_deal(counts, rng) for counts in steps], axis=1):
            rest, held_sizes = steps - held, held.sum(axis=1)
            used = rest.any(axis=0)
            # Scaled back up to the whole sample's classes, so that a limit on a count means the same.
            scale = sizes / (sizes - held_sizes)
            cutoff = pick(Tally.of_steps(tally.high[used], tally.low[used], rest[:, used] * scale[:, None]))
            if cutoff is not None:
                split = tally.splits(cutoff)
                excess += tally.sums[:, split] * held_sizes / sizes - held[:, :split].sum(axis=1)
                judged += held_sizes
    return np.asarray(excess / judged * sizes) if judged.all() else None


def _deal(counts: Ints, rng: np.random.Generator) -> Ints:
    """One class's rows dealt at random into folds, of which none takes them all."""
    while True:
        folds = rng.multinomial(counts, np.full(FOLDS, 1 / FOLDS)).T
        if folds.sum(axis=1).max() < counts.sum():
            return folds
