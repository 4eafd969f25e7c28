"""What a way of choosing gives on rows that it has not seen: cross-validation on the tally."""

from collections.abc import Callable

import numpy as np

from cutwise.core.arrays import Ints
from cutwise.core.metrics import Confusion
from cutwise.core.tally import Tally

FOLDS = 10


def cross_validate(
    tally: Tally,
    pick: Callable[[Tally], float | None],
    *,
    prevalence: float | None,
    repeats: int,
    rng: np.random.Generator,
) -> Confusion | None:
    """The mean counts when each row is judged by a cut-off that `pick` chose without its fold.

    `pick` returns a signed cut-off, or None if it finds none. A class of one row cannot be held out.
    """
    if min(tally.positives, tally.negatives) < 2:
        return None
    steps = tally.steps
    flagged, judged = np.zeros(2), np.zeros(2)
    for _ in range(repeats):
        for held in np.stack([_deal(counts, rng) for counts in steps], axis=1):
            rest = steps - held
            used = rest.any(axis=0)
            # Scaled back up to the whole sample's classes, so that a limit on a count means the same.
            scale = steps.sum(axis=1, keepdims=True) / rest.sum(axis=1, keepdims=True)
            cutoff = pick(Tally.of_steps(tally.high[used], tally.low[used], rest[:, used] * scale))
            if cutoff is not None:
                flagged += held[:, tally.low >= cutoff].sum(axis=1)
                judged += held.sum(axis=1)
    if not judged.all():
        return None
    tp, fp = (flagged / judged * steps.sum(axis=1)).tolist()
    return Confusion(tp, fp, tally.positives - tp, tally.negatives - fp, prevalence)


def _deal(counts: Ints, rng: np.random.Generator) -> Ints:
    """One class's rows dealt at random into folds, of which none takes them all."""
    while True:
        folds = rng.multinomial(counts, np.full(FOLDS, 1 / FOLDS)).T
        if folds.sum(axis=1).max() < counts.sum():
            return folds
