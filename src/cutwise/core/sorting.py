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
    """The full tally of a sample."""
    scores = -sample.scores if sample.subject.lower_is_positive else sample.scores
    if sample.counts is None and sample.weights is None:
        return _count(*_descending(scores, sample.is_positive))
    return _weigh(scores.astype(np.float64, copy=False), sample)


def in_order(sample: Sample) -> Sample:
    """The same rows from the highest score down."""
    if sample.counts is None and sample.weights is None:
        scores, labels = _descending(sample.scores, sample.is_positive)
        return Sample(sample.subject, labels, scores)
    return sample.where(_order(sample.scores, sample.is_positive)[0] >> 1)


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
        count = int(np.count_nonzero(negative))
        if count:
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
    sums = np.zeros((2, distinct + 1), np.int32 if length < 2**30 else np.int64)
    every = np.arange(min(length, BLOCK), dtype=sums.dtype)
    done = positives = 0
    for block in _blocks(length):
        count = int(np.count_nonzero(ends[block]))
        tp, fp = sums[:, done + 1 : done + count + 1]
        if count == block.stop - block.start:
            last = every[:count]
            tp[:] = labels[block]
            np.cumsum(tp, dtype=tp.dtype, out=tp)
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


def _order(scores: Floats, labels: Bools) -> tuple[Ints, Floats]:
    """From the highest score down: twice each row's number plus its label, and its score."""
    tag_bits = (2 * len(scores) - 1).bit_length()
    keys = np.empty(len(scores), np.int64)
    for block in _blocks(len(scores)):
        keys[block] = (0.0 - scores[block]).view(np.int64) >> tag_bits << tag_bits
        keys[block] |= np.arange(2 * block.start, 2 * block.stop, 2) + labels[block]
    keys.view(np.float64).sort()
    # The tag displaced the last bits of the score, so the rows that share the other bits are sorted again.
    shared = np.zeros(len(keys) + 1, bool)
    for block in _blocks(len(keys) - 1):
        shared[1:][block] = (keys[1:][block] ^ keys[block]) >> tag_bits == 0
    keys &= (1 << tag_bits) - 1
    ordered = np.empty(len(keys))
    for block in _blocks(len(keys)):
        scores.take(keys[block] >> 1, out=ordered[block], mode="clip")
    if (ordered[1:] > ordered[:-1]).any():
        unsure = np.flatnonzero(shared[1:] | shared[:-1])
        again = unsure[np.argsort(-ordered[unsure], kind="stable")]
        keys[unsure], ordered[unsure] = keys[again], ordered[again]
    return keys, ordered


def steps_of_rows(sample: Sample) -> Ints:
    """The step of the tally in which each row lies."""
    tags, ordered = _order(sample.subject.sign * sample.scores.astype(np.float64), sample.is_positive)
    steps = np.empty(len(tags), np.int64)
    steps[tags >> 1] = np.cumsum(np.append(False, _ends_of_runs(ordered)[:-1]))
    return steps


def _weigh(scores: Floats, sample: Sample) -> Tally:
    """Tally rows that have counts or weights."""
    tags, ordered = _order(scores, sample.is_positive)
    ends = _ends_of_runs(ordered)
    weighted = sample.weights is not None
    sums = np.zeros((4 if weighted else 2, np.count_nonzero(ends) + 1), np.float64 if weighted else np.int64)
    scratch: Array = np.empty((len(sums), min(len(tags), BLOCK)), sums.dtype)
    done, before = 0, np.zeros(len(sums), sums.dtype)
    for block in _blocks(len(tags)):
        rows = tags[block] >> 1
        steps = scratch[:, : len(rows)]
        steps[0] = tags[block] & 1
        np.subtract(1, steps[0], out=steps[1])
        if sample.counts is not None:
            steps[:2] *= sample.counts.take(rows)
        if sample.weights is not None:
            weights = sample.weights.take(rows)
            steps[:2] *= weights
            np.multiply(steps[:2], weights, out=steps[2:])
        steps[:, 0] += before
        kept = sums[:, done + 1 : done + 1 + np.count_nonzero(ends[block])]
        running = np.cumsum(steps, axis=1, out=kept if kept.shape == steps.shape else steps)
        if running is steps:
            kept[:] = steps.compress(ends[block], axis=1)
        done, before = done + kept.shape[1], running[:, -1].copy()
    distinct = ordered if done == len(ordered) else ordered[ends]
    if sample.follow_up is None or not weighted:
        return Tally(distinct, distinct, sums)
    is_plain = sample.counts is None and sample.sampling_weights is None
    people = np.flatnonzero(ends) + 1.0 if is_plain else np.cumsum(sample.people.take(tags >> 1))[ends]
    return Tally(distinct, distinct, sums, np.append(0, people))
