"""Outcomes that take time: the intervals' coverage, the guarantees, and how often noise seems to add value.

`python benchmarks/follow_up.py speed` races scikit-survival instead, which must be installed.
"""

import sys

import numpy as np
import pandas as pd
from timing import header, row, versus

import cutwise

HORIZON, CUTOFF = 1.0, 0.3
FIGURES = ("sensitivity", "specificity", "precision", "npv", "accuracy")


def cohort(rows, longest, rng):
    """Follow-up ends at a uniform time up to `longest`."""
    scores = rng.normal(size=rows)
    events, last_seen = rng.exponential(2 / np.exp(scores)), rng.uniform(0, longest, rows)
    return events <= last_seen, scores, np.minimum(events, last_seen)


def coverage(samples=2000):
    rng = np.random.default_rng(0)
    has_event, scores, times = cohort(4_000_000, 1e9, rng)
    population = cutwise.roc(has_event & (times <= HORIZON), scores)
    truth = population.at(CUTOFF)
    header("rows", "unknown", "AUC", *FIGURES, "sensitivity guarantee missed", "precision guarantee missed")
    for rows, longest in ((200, 4), (200, 1.5), (1000, 4), (1000, 1.5), (1000, 1.2), (5000, 1.2)):
        found = []
        for _ in range(samples):
            has_event, scores, times = cohort(rows, longest, rng)
            try:
                curve = cutwise.roc(has_event, scores, time=times, horizon=HORIZON)
            except cutwise.CutwiseError:
                continue
            choice = cutwise.choose(curve, cutoff=CUTOFF)
            pairs = [
                (choice.auc, population.auc),
                *((choice.intervals[each], getattr(truth, each)) for each in FIGURES),
            ]
            covered = [interval.low <= value <= interval.high for interval, value in pairs]
            missed = [is_missed(curve, population, *each) for each in (("sensitivity", 0.8), ("precision", 0.6))]
            found.append([np.mean(~has_event & (times < HORIZON)), *covered, *missed])
        row(f"{rows:,}", *(f"{100 * each:.1f}" for each in np.mean(found, axis=0)))


def is_missed(curve, population, figure, minimum):
    goal = "specificity" if figure == "sensitivity" else "sensitivity"
    try:
        cutoff = cutwise.choose(curve, goal, at_least={figure: minimum}, confidence=0.95).cutoff
    except cutwise.UnattainableError:
        return False
    return getattr(population.at(cutoff), figure) < minimum


def noise(samples=400):
    header("rows", "noise columns", "p < 0.05", "called useful")
    rng = np.random.default_rng(0)
    for rows, count in ((120, 1), (120, 5), (120, 20), (1000, 1), (1000, 20)):
        found = []
        for _ in range(samples):
            table = pd.DataFrame(rng.normal(size=(rows, count + 2))).add_prefix("x")
            table["y"] = rng.random(rows) < 1 / (1 + np.exp(0.7 - table.x0 - 0.5 * table.x1))
            added = cutwise.fit(table, "y", cluster="none", added_value=list(table)[2:-1]).added_value
            found.append([added.p < 0.05, added.is_useful])
        row(f"{rows:,}", str(count), *(f"{100 * each:.1f}" for each in np.mean(found, axis=0)))


def speed():
    from sksurv.metrics import cumulative_dynamic_auc
    from sksurv.util import Surv

    header("rows", "ms", "peer", "speed / peer")
    for rows in (100_000, 1_000_000):
        has_event, scores, times = cohort(rows, 3, np.random.default_rng(0))
        outcomes = Surv.from_arrays(has_event, times)
        ours, theirs = versus(
            f"{rows:,}",
            lambda: cutwise.roc(has_event, scores, time=times, horizon=HORIZON).auc,  # noqa: B023
            "`cumulative_dynamic_auc`",
            lambda: cumulative_dynamic_auc(outcomes, outcomes, scores, [HORIZON])[1],  # noqa: B023
        )
        assert abs(ours - theirs) < 1e-6


if __name__ == "__main__":
    if sys.argv[1:] == ["speed"]:
        speed()
    else:
        coverage()
        noise()
