"""The best-fitting risk that never rises as the score falls, by pooling adjacent violators."""

import numpy as np

from cutwise.core.arrays import Array, Floats, Ints


def pool(hits: Array, misses: Array) -> Ints:
    """For every split, the split at which the last pool begins in the fit to the steps before it.

    Takes running totals. Following the links back from any split gives the whole fit up to there.
    """
    hit, row = hits.tolist(), (hits + misses).tolist()
    starts = [0] * len(hit)
    for end in range(1, len(hit)):
        start = end - 1
        while start and (hit[end] - hit[start]) * (row[start] - row[starts[start]]) >= (
            hit[start] - hit[starts[start]]
        ) * (row[end] - row[start]):
            start = starts[start]
        starts[end] = start
    return np.array(starts)


def log_likelihoods(hits: Array, misses: Array, floors: Floats) -> Floats:
    """For every split, the log likelihood of the fit to the steps before it, held above that split's floor.

    `floors` may have several rows, each giving a row of the result.
    """
    starts, ends = pool(hits, misses), np.arange(len(hits))
    total = np.zeros(floors.shape)
    while ends.any():
        hit, miss = hits[ends] - hits[starts[ends]], misses[ends] - misses[starts[ends]]
        risk = np.clip(np.maximum(hit / np.maximum(hit + miss, 1e-300), floors), 1e-15, 1 - 1e-15)
        total += hit * np.log(risk) + miss * np.log1p(-risk)
        ends = starts[ends]
    return total
