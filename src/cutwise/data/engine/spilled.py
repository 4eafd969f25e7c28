"""The curve of a Polars frame, whose rows are on this machine: they are sorted in runs on disk, and merged by range."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from cutwise.core.arrays import Array, Bools, Floats, Ints, joined
from cutwise.core.curve import Curve
from cutwise.core.progress import advancing
from cutwise.core.sample import Sample, Subject
from cutwise.core.sorting import in_order, tally_of
from cutwise.core.tally import Tally
from cutwise.data.engine.changes import Totals
from cutwise.data.engine.curve import OutlineCurve
from cutwise.data.engine.tallied import Rows
from cutwise.data.storage import Store, ahead

RUN_ROWS = 3_000_000
RANGE_ROWS = 500_000
MARKS_A_RANGE = 512
OUTLINE_STEPS = 4096
ZOOM = 256


@dataclass(frozen=True, eq=False)
class _Run:
    """Rows from the highest score down: where each of their arrays starts in the store, and every so many scores."""

    store: Store
    arrays: dict[str, tuple[int, np.dtype]]
    length: int
    marks: Floats
    stride: int

    @classmethod
    def of(cls, sample: Sample, store: Store) -> "_Run":
        ordered, stride = in_order(sample), max(RANGE_ROWS // MARKS_A_RANGE, 1)
        given = {name: each for name, each in vars(ordered).items() if isinstance(each, np.ndarray)}
        arrays = {
            name: (store.append(np.ascontiguousarray(each).data).start, each.dtype) for name, each in given.items()
        }
        return cls(store, arrays, len(ordered.scores), ordered.scores[::stride].copy(), stride)

    def between(self, low: float, high: float) -> dict[str, Array]:
        """The rows whose score is at least `low` and under `high`."""
        first, last = np.searchsorted(-self.marks, [-high, -low], "right").tolist()
        start, stop = max(first - 1, 0) * self.stride, min(last * self.stride, self.length)
        found = {
            name: np.frombuffer(self.store[at + start * kind.itemsize : at + stop * kind.itemsize], kind)
            for name, (at, kind) in self.arrays.items()
        }
        inside = slice(np.count_nonzero(found["scores"] >= high), np.count_nonzero(found["scores"] >= low))
        return {name: each[inside] for name, each in found.items()}


@dataclass(frozen=True, eq=False)
class _Range:
    """The scores from `low` up to `high`. Their tally is made again whenever it is needed."""

    subject: Subject
    runs: Sequence[_Run]
    low: float
    high: float

    def tally(self) -> Tally:
        parts = (run.between(self.low, self.high) for run in self.runs)
        if self.high == math.nextafter(self.low, math.inf):  # One score, which any number of rows may have.
            tallies = [tally_of(_sample(self.subject, [each])) for each in parts if len(each["scores"])]
            sums = np.sum([each.sums[:, [0, -1]] for each in tallies], axis=0)
            return Tally(np.array([self.low]), np.array([self.low]), sums)
        return tally_of(_sample(self.subject, list(parts)))


def _sample(subject: Subject, parts: Sequence[dict[str, Array]]) -> Sample:
    arrays = {name: joined([each[name] for each in parts]) for name in parts[0]}
    return Sample(subject, arrays["is_positive"], arrays["scores"], arrays.get("counts"), arrays.get("weights"))


@dataclass(frozen=True, eq=False, repr=False)
class SpilledCurve(OutlineCurve):
    """`ranges` has each one's outline, as the splits of its own tally that are kept. `wins` is twice the pairs won."""

    ranges: Sequence[tuple[_Range, Ints, Tally]]
    wins: float

    @cached_property
    def auc(self) -> float:
        return min(self.wins / (2 * self.positives * self.negatives), 1) if self.has_both_classes else math.nan

    def zoomed(self, wanted: Callable[[Tally], Bools]) -> Tally:
        ranges, tally = list(self.ranges), self.tally
        while (steps := wanted(tally) & tally.wide).any():
            ends = np.cumsum([len(outline) for _, _, outline in ranges])
            for at, own in enumerate(np.split(steps, ends[:-1])):
                if own.any():
                    scores, splits, _ = ranges[at]
                    finer = np.linspace(splits[:-1][own], splits[1:][own], ZOOM + 1).astype(np.int64)
                    splits = np.union1d(splits, finer)
                    ranges[at] = scores, splits, scores.tally().keeping(splits)
            tally = _end_to_end([outline for _, _, outline in ranges])
        return tally


def _end_to_end(tallies: Sequence[Tally]) -> Tally:
    high, low = (np.concatenate(each) for each in zip(*((tally.high, tally.low) for tally in tallies), strict=True))
    return Tally.of_steps(high, low, np.concatenate([tally.steps for tally in tallies], axis=1))


def local_curve(rows: Rows, store: Store, most_held: int) -> Curve:
    """The curve of checked rows. Up to `most_held` of them are tallied in memory."""
    signed = replace(rows.subject, lower_is_positive=False)
    if rows.subject.rows <= most_held:
        return Curve(rows.subject, tally_of(_sample(signed, list(_batches(rows)))))
    runs = [_Run.of(_sample(signed, [each]), store) for each in ahead(_batches(rows))]
    candidates = [_Range(signed, runs, low, high) for high, low in pairwise(_edges(runs))]
    ranges, wins, above = [], 0, 0
    for scores, tally in ahead((each, each.tally()) for each in advancing(candidates)):
        if len(tally):
            splits = np.union1d(tally.spread(OUTLINE_STEPS // len(candidates) // 2 + 2), [0, len(tally)])
            ranges.append((scores, splits, tally.keeping(splits)))
            wins, above = wins + tally.wins() + 2 * above * tally.negatives, above + tally.positives
    outline = _end_to_end([outline for _, _, outline in ranges])
    return SpilledCurve(rows.subject, outline, ranges, wins) if outline.wide.any() else Curve(rows.subject, outline)


def _edges(runs: Sequence[_Run]) -> list[float]:
    """Scores that part the rows into ranges of about equal size. One that many rows share is a range by itself."""
    marks = np.sort(np.concatenate([run.marks for run in runs]))[::MARKS_A_RANGE]
    scores, times = np.unique(marks, return_counts=True)
    return sorted(
        {-math.inf, *scores.tolist(), *np.nextafter(scores[times > 1], np.inf).tolist(), math.inf}, reverse=True
    )


def _batches(rows: Rows) -> Iterator[dict[str, Array]]:
    """The rows as a sample's arrays, which must add up to what the first pass found."""
    names = ["score", "positives"] if rows.is_plain else ["score", "positives", "negatives", "size"]
    found = []
    for batch in rows.frame.select(names).to_native().collect_batches(chunk_size=RUN_ROWS):
        scores, positives, *others = (column.to_numpy() for column in batch)
        arrays = {"scores": scores, "is_positive": positives > 0}
        negatives = others[0] if others else ~arrays["is_positive"]
        if rows.subject.counts is not None:
            arrays["counts"] = others[1]
        if rows.subject.weights is not None:
            arrays["weights"] = (positives + negatives) / others[1]
        found.append(Totals.of_rows(scores, positives, negatives))
        yield arrays
    Totals.joined(found).overall.require_same(rows.totals)
