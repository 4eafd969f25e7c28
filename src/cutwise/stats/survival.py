"""Survival curves of a rule's groups, the AUC at other horizons, and a test of whether censoring follows the score."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from cutwise.core.arrays import Bools, Floats
from cutwise.core.curve import Curve
from cutwise.core.decimals import round_step
from cutwise.core.follow_up import TooEarlyError
from cutwise.core.sample import Sample
from cutwise.stats.auc import auc_interval
from cutwise.stats.interval import Interval

MOST_POINTS = 300
CLEAR_Z = 3.3
CLEAR_RATIO = 1.25


@dataclass(frozen=True, eq=False)
class Survival:
    """The Kaplan-Meier curve of a group: the share of its `rows` that is `event_free` after each of some `times`.

    `at_risk` counts the rows that were still followed, and without the event, at each of the `marks`.
    """

    name: str
    rows: int
    times: Floats
    event_free: Floats
    marks: Floats
    at_risk: tuple[int, ...]
    risk_by_horizon: float | None

    @classmethod
    def of(cls, name: str, sample: Sample, marks: Floats) -> "Survival":
        assert sample.follow_up is not None
        own, people = sample.follow_up, sample.people
        times, places = np.unique(own.times, return_inverse=True)
        at_risk = np.cumsum(np.bincount(places, people)[::-1])[::-1]
        free = np.append(1, np.cumprod(1 - np.bincount(places, people * own.has_event) / at_risk).clip(0))
        is_known = times[-1] >= own.horizon or free[-1] < 1e-12
        risk = 1 - float(free[np.searchsorted(times, own.horizon, "right")]) if is_known else None
        shown = np.unique(np.linspace(0, len(times), MOST_POINTS).round().astype(int))
        counts = tuple(int(np.sum((own.times >= mark) * sample.copies)) for mark in marks)
        return cls(name, sample.subject.rows, np.append(0, times)[shown], free[shown], marks, counts, risk)


def time_marks(sample: Sample) -> Floats:
    """About five round times from 0, which go past the horizon if enough rows do."""
    assert sample.follow_up is not None
    horizon = sample.follow_up.horizon
    last = min(max(sample.follow_up.longest_horizon(sample.counts) or 0, horizon), 2 * horizon)
    step = round_step(0, 2 * last)
    return np.asarray((np.arange(int(last / step) + 1) * step).round(12))


def auc_by_horizon(sample: Sample, marks: Floats) -> dict[float, Interval]:
    """The AUC for the event by each of some times, by the times between them, and by the sample's own horizon."""
    assert sample.follow_up is not None
    found = {}
    for horizon in sorted({*marks[1:].tolist(), *(marks[1:] / 2 + marks[:-1] / 2).tolist(), sample.follow_up.horizon}):
        with suppress(TooEarlyError):
            if (curve := Curve.of(sample.followed(sample.follow_up.at(horizon)))).has_both_classes:
                found[horizon] = auc_interval(curve)
    return found


def censoring_trend(sample: Sample) -> int:
    """1 if the higher half of the signed scores is clearly censored sooner, -1 if the lower is, and otherwise 0.

    It is the log-rank test, with censoring before the horizon as its event.
    """
    assert sample.follow_up is not None
    scores, own = sample.subject.sign * sample.scores, sample.follow_up
    is_high: Bools = scores > np.median(scores) if scores.max() > np.median(scores) else scores == scores.max()
    places, copies = (
        np.unique(np.minimum(own.times, own.horizon), return_inverse=True)[1],
        np.ones(len(scores)) * sample.copies,
    )
    at_risk, of_high = (np.cumsum(np.bincount(places, each)[::-1])[::-1] for each in (copies, copies * is_high))
    censored, shares = np.bincount(places, copies * own.is_unknown), of_high / at_risk
    excess, variance = copies @ (own.is_unknown & is_high) - censored @ shares, censored @ (shares * (1 - shares))
    is_clear = variance > 0 and excess**2 > CLEAR_Z**2 * variance and abs(excess) > np.log(CLEAR_RATIO) * variance
    return int(np.sign(excess)) if is_clear else 0
