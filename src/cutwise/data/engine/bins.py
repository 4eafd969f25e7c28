"""Counts by bin of score, and the opening of bins into finer ones.

A row's position rises with its score, and its bin is the whole part of its position. Each bin reports the scores
that it really holds, so the edges are exact points of the curve however the positions round.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import narwhals as nw
import numpy as np

from cutwise.core.arrays import Array, Bools, Floats, Ints
from cutwise.core.tally import Tally
from cutwise.data.engine.changes import JITTER, Totals, checksum
from cutwise.data.engine.rows import Lazy, fetch
from cutwise.data.engine.tallied import Rows

BINS_PER_E = 128
"""The bins begin on a logarithmic scale, which copes with any pile-up near zero."""
RAMP_BINS = 1024
MOST_RAMPS_A_PASS = 8
CROWDED = 0.02
"""A bin with more than this share of the rows gets a ramp of finer bins."""
ZOOM = 256
DEEPEST = ZOOM**3
FEW_ROWS = 1024
"""A bin with no more rows than this is opened straight to its distinct scores."""

Ramp = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Bins:
    """Bins from the highest scores down. Each is the `cell` in which position times `zoom` falls."""

    high: Floats
    low: Floats
    sizes: Ints
    cells: Ints
    zooms: Ints
    steps: Array
    checksums: Floats

    def __getitem__(self, which: Array | slice) -> "Bins":
        return Bins(*(each[..., which] for each in vars(self).values()))

    @classmethod
    def joined(cls, parts: Sequence["Bins"]) -> "Bins":
        """The bins of all the parts, in order."""
        both = cls(
            *(np.concatenate(each, axis=-1) for each in zip(*(vars(part).values() for part in parts), strict=True))
        )
        return both[np.argsort(-both.high)]

    @property
    def tally(self) -> Tally:
        return Tally.of_steps(self.high, self.low, self.steps)

    @property
    def totals(self) -> Totals:
        magnitudes = np.maximum(np.abs(self.high), np.abs(self.low))
        return Totals.of(self.steps[:2], self.checksums, magnitudes)


def with_cells(frame: Lazy, ramps: Sequence[Ramp], zoom: int) -> Lazy:
    """The frame with each row's cell at this zoom."""
    score = nw.col("score")
    # Beyond its clip the logarithm is above -691, so each side of zero keeps its sign.
    magnitude = (score.abs().clip(1e-300).log() + 691.0) * float(BINS_PER_E)
    position = magnitude * ((score >= 0).cast(nw.Float64) * 2.0 - 1.0)
    for low, high in ramps:
        # Polars divides by multiplying with the reciprocal, which overflows for the tiniest widths.
        root = math.sqrt(high - low)
        position += (score.clip(low, high) - low) / root / root * float(RAMP_BINS)
    return frame.with_columns(cell=(position * float(zoom)).floor().cast(nw.Int64))


def _aggregate(rows: Rows, frame: Lazy, keys: Sequence[str], zoom: int) -> Bins:
    totals = [nw.col(*rows.sums).sum().cast(rows.sum_type), nw.col("size").sum().cast(nw.Int64)]
    marked = frame.with_columns(checksum=checksum()).group_by(*keys)
    found = fetch(marked.agg(*totals, nw.col("checksum").sum(), high=nw.col("score").max(), low=nw.col("score").min()))
    names = ("high", "low", "size", "cell", "checksum", *rows.sums)
    high, low, sizes, cells, checksums, *steps = (found[name].to_numpy() for name in names)
    zooms = np.full(len(found), zoom)
    return Bins.joined([Bins(high + 0.0, low + 0.0, sizes, cells, zooms, np.array(steps), checksums)])


def first_bins(rows: Rows) -> tuple[Bins, tuple[Ramp, ...]]:
    """The first bins, none of them crowded unless with one score, and the ramps that it took."""
    ramps: tuple[Ramp, ...] = ()
    while True:
        bins = _aggregate(rows, with_cells(rows.frame, ramps, 1), ["cell"], 1)
        bins.totals.overall.require_same(rows.totals)
        crowded = (bins.high > bins.low) & (bins.sizes > max(CROWDED * bins.sizes.sum(), FEW_ROWS))
        if not crowded.any():
            return bins, ramps
        crowded_bins = np.flatnonzero(crowded)
        apart = (np.diff(crowded_bins) > 1) | (np.diff(np.sign(bins.high[crowded_bins])) != 0)
        runs = np.split(crowded_bins, np.flatnonzero(apart) + 1)[:MOST_RAMPS_A_PASS]
        ramps += tuple((float(bins.low[run[-1]]), float(bins.high[run[0]])) for run in runs)


def open_bins(rows: Rows, ramps: Sequence[Ramp], bins: Bins) -> list[Bins]:
    """The finer bins inside each of these, which share a zoom."""
    zoom = int(bins.zooms[0])
    low, high = float(bins.low[-1]), float(bins.high[0])
    frame = rows.frame.filter(nw.col("score").is_between(low - JITTER * abs(low), high + JITTER * abs(high)))
    frame = with_cells(frame, ramps, zoom * ZOOM)
    parent = (nw.col("cell") / ZOOM).floor().cast(nw.Int64)
    frame = frame.filter(_is_among(parent, bins.cells))
    large: Bools = (bins.sizes > FEW_ROWS) & (zoom < DEEPEST)
    own = nw.when(_is_among(parent, bins.cells[large])).then(0.0).otherwise("score") if large.any() else nw.col("score")
    frame = frame.with_columns(own=own)
    finer = _aggregate(rows, frame, ["cell", "own"], zoom * ZOOM)
    # Cells fall with the scores, so those of one parent lie together.
    ends = np.searchsorted(-(finer.cells // ZOOM), -bins.cells, "right").tolist()
    starts = [0, *ends[:-1]]
    finer.totals.in_runs(starts, ends).require_same(bins.totals)
    return [finer[start:end] for start, end in zip(starts, ends, strict=True)]


def _is_among(cell: nw.Expr, cells: Ints) -> nw.Expr:
    """Whether a cell is one of these, which fall in order. An engine searches a list far more slowly than a range."""
    if cells[0] - cells[-1] == len(cells) - 1:
        return cell.is_between(int(cells[-1]), int(cells[0]))
    return cell.is_in(cells.tolist())


def wins_within(rows: Rows, ramps: Sequence[Ramp], bins: Bins) -> float:
    """Twice the pairs in one bin whose positive outranks its negative, ties counting half.

    The window is partitioned by bin, so no one worker has to sort all the rows.
    """
    positives, negatives = nw.col("positives"), nw.col("negatives")
    if rows.is_plain:
        frame = with_cells(rows.frame.select("score", "positives"), ramps, 1)
        below, above = (nw.col("score").rank("min", descending=each).over("cell") for each in (False, True))
        frame = frame.with_columns(below=below, above=above)
        lead = nw.col("below").cast(nw.Int64) - nw.col("above").cast(nw.Int64)
        frame = frame.with_columns(wins=lead * positives, negatives=1 - positives)
    else:
        frame = with_cells(rows.frame.group_by("score").agg(nw.col("positives", "negatives").sum()), ramps, 1)
        frame = frame.with_columns(below=negatives.cum_sum().over("cell", order_by="score"))
        frame = frame.with_columns(wins=positives.cast(nw.Float64) * (2 * nw.col("below") - negatives).cast(nw.Float64))
    sums = (
        nw.col("wins").sum().cast(nw.Int64 if rows.is_plain else nw.Float64),
        nw.col("positives", "negatives").sum().cast(rows.sum_type),
        nw.col("checksum").sum(),
    )
    found = fetch(frame.with_columns(checksum=checksum()).group_by("cell").agg(*sums)).sort("cell", descending=True)
    classes = np.array([found["positives"].to_numpy(), found["negatives"].to_numpy()])
    bins.totals.require_same(Totals(classes, found["checksum"].to_numpy()))
    # The ranks give the pairs won less those lost, since pairs of positives cancel.
    pairs = sum(first * second for first, second in classes.T.tolist()) if rows.is_plain else 0
    wins: float = sum(found["wins"].to_list()) + pairs
    return wins
