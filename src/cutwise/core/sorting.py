"""Make a tally from rows.

Sorting plain integers is about ten times quicker than `argsort`, so what has to travel with a score is
packed into the bits of its sort key.
"""

from collections.abc import Iterator

import numpy as np

from cutwise.core.arrays import Array, Bools, Floats, Ints
from cutwise.core.sample import Sample
from cutwise.core.tally import BLOCK, Tally


def tally_of(sample: Sample) -> Tally:
    scores = -sample.scores if sample.subject.lower_is_positive else sample.scores
    if sample.counts is None and sample.weights is None:
        return _count(*_descending(scores, sample.is_positive))
    return _weigh(scores.astype(np.float64, copy=False), sample)


def _blocks(length: int) -> Iterator[slice]:
    return (slice(start, min(start + BLOCK, length)) for start in range(0, length, BLOCK))


def _descending(scores: Floats, labels: Bools) -> tuple[Floats, Bools]:
    """The rows from the highest score down."""
    for step in (1, -1):
        ordered = scores[::step]
        if all((ordered[1:][block] <= ordered[:-1][block]).all() for block in _blocks(len(scores) - 1)):
            return ordered + 0.0, labels[::step]

    # The sign bit makes room for the label, so the negative scores are kept apart, at the end.
    keys = np.empty(len(scores), f"u{scores.itemsize}")
    front, back = 0, len(keys)
    for block in _blocks(len(scores)):
        packed = scores[block].view(keys.dtype) << 1
        packed |= labels[block]
        negative = scores[block] < 0
        if count := int(np.count_nonzero(negative)):
            np.compress(negative, packed, out=keys[back - count : back])
            packed, back = np.compress(~negative, packed), back - count
        np.invert(packed, out=keys[front : front + len(packed)])
        front += len(packed)

    sorted_labels = np.empty(len(keys), bool)
    sign_bit = keys.dtype.type(1 << (8 * keys.itemsize - 1))
    for part in (slice(0, front), slice(front, None)):
        keys[part].sort()
        for block in _blocks(len(keys[part])):
            packed = keys[part][block]
            if part.stop is not None:
                np.invert(packed, out=packed)
            np.bitwise_and(packed, 1, out=sorted_labels[part][block].view(np.uint8), casting="unsafe")
            packed >>= 1
            if part.stop is None:
                packed |= sign_bit
    return keys.view(scores.dtype), sorted_labels


def _ends_of_runs(scores: Floats) -> Bools:
    ends = np.ones(len(scores), bool)
    np.not_equal(scores[1:], scores[:-1], out=ends[:-1])
    return ends


def _count(scores: Floats, labels: Bools) -> Tally:
    """Tally sorted rows, moving the distinct scores to the front of `scores`."""
    length = len(scores)
    ends = _ends_of_runs(scores)
    distinct = int(np.count_nonzero(ends))
    sums = np.zeros((2, distinct + 1), np.int64)
    every = np.arange(BLOCK)
    done = positives = 0
    for block in _blocks(length):
        count = int(np.count_nonzero(ends[block]))
        tp, fp = sums[:, done + 1 : done + count + 1]
        if count == block.stop - block.start:
            last = every[:count]
            tp[:] = labels[block]
            np.cumsum(tp, out=tp)
        else:
            last = np.flatnonzero(ends[block])
            tp[:] = np.cumsum(labels[block], dtype=np.int32)[last] if count else 0
        if done != block.start or count != block.stop - block.start:
            scores[done : done + count] = scores[block][last]
        tp += positives
        np.subtract(last, tp, out=fp)
        fp += block.start + 1
        done, positives = done + count, positives + int(np.count_nonzero(labels[block]))
    scores = scores[:distinct].astype(np.float64, copy=distinct < length // 2)
    return Tally(scores, scores, sums)


def order_descending(scores: Floats) -> tuple[Ints, Floats]:
    """The order that sorts float64 scores from the highest down, and the scores in it."""
    row_bits = max(len(scores) - 1, 1).bit_length()
    keys = np.empty(len(scores), np.int64)
    for block in _blocks(len(scores)):
        bits = (0.0 - scores[block]).view(np.int64)
        bits ^= (bits >> 63) & (2**63 - 1)
        keys[block] = bits >> row_bits << row_bits | np.arange(block.start, block.stop)
    keys.sort()
    # The row number displaced the last bits of the score, so rows that share the others are sorted again.
    shared = np.zeros(len(keys) + 1, bool)
    for block in _blocks(len(keys) - 1):
        shared[1:][block] = (keys[1:][block] ^ keys[block]) >> row_bits == 0
    keys &= (1 << row_bits) - 1
    ordered = scores.take(keys)
    if (ordered[1:] > ordered[:-1]).any():
        unsure = np.flatnonzero(shared[1:] | shared[:-1])
        again = unsure[np.argsort(-ordered[unsure], kind="stable")]
        keys[unsure], ordered[unsure] = keys[again], ordered[again]
    return keys, ordered


def _weigh(scores: Floats, sample: Sample) -> Tally:
    order, ordered = order_descending(scores)
    ends = _ends_of_runs(ordered)
    weighted = sample.weights is not None
    sums = np.zeros((4 if weighted else 2, np.count_nonzero(ends) + 1), np.float64 if weighted else np.int64)
    done, before = 0, sums[:, :1]
    for block in _blocks(len(order)):
        rows = order[block]
        masses: list[Array] = [np.ones(1, np.int64) if sample.counts is None else sample.counts.take(rows)]
        if sample.weights is not None:
            weights = sample.weights.take(rows)
            masses = [mass := masses[0] * weights, mass * weights]
        positive = sample.is_positive.take(rows)
        running = np.cumsum([mass * kind for mass in masses for kind in (positive, ~positive)], axis=1)
        running += before
        kept = running if ends[block].all() else running.compress(ends[block], axis=1)
        sums[:, done + 1 : done + 1 + kept.shape[1]] = kept
        done, before = done + kept.shape[1], running[:, -1:]
    distinct = ordered if done == len(ordered) else ordered[ends]
    return Tally(distinct, distinct, sums)
