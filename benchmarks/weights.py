"""How often guarantees and intervals are right when rows are labelled with unequal chances, and weighted for it.

Run it as `python benchmarks/weights.py [samples for each design and size] [design ...]`. It is seeded.
"""

import sys
from collections import defaultdict
from contextlib import suppress

import numpy as np
from honesty import covers
from populations import population

import cutwise

TRUTH = ("equal normals", 0.92, 0.05)
SIZES = (600, 6000)
SHARES = ("sensitivity", "specificity", "precision", "npv")
FLOORS = {
    "sensitivity": ("specificity", 0.8),
    "specificity": ("sensitivity", 0.95),
    "precision": ("sensitivity", 0.5),
    "npv": ("specificity", 0.98),
}


def by_band(scores):
    """Chances that give five bands, of 80%, 12%, 5%, 2% and 1% of the rows, about as many labels each."""
    return np.array([1, 7, 16, 40, 80])[np.digitize(scores, [1, 1.65, 2.3, 2.85])]


# From the labels, the scores and a normal trait that is unrelated to both: each row's relative chance of a label.
DESIGNS = {
    "equal chances": lambda labels, scores, traits: np.ones(len(labels)),
    "undersampled negatives": lambda labels, scores, traits: np.where(labels, 20, 1),
    "five bands": lambda labels, scores, traits: by_band(scores),
    "two bands": lambda labels, scores, traits: np.where(scores > 1.65, 50, 1),
    "few high scores": lambda labels, scores, traits: np.where(scores > 1.65, 1, 10),
    "few middle scores": lambda labels, scores, traits: np.where((scores > 1) & (scores < 1.65), 1, 30),
    "smoothly by score": lambda labels, scores, traits: np.exp(1.5 * scores.clip(-1, 3)),
    "by band and label": lambda labels, scores, traits: by_band(scores) * np.where(labels, 4, 1),
    "all positives, negatives by band": lambda labels, scores, traits: np.where(labels, 80, by_band(scores)),
    "unrelated, lognormal": lambda labels, scores, traits: np.exp(0.75 * traits),
}


def sampler(truth, design, rows):
    """A function that draws so many labelled rows, each weighing one over its chance of being labelled."""
    grid = np.meshgrid([True, False], np.arange(len(truth.scores) - 1), np.linspace(-4, 4, 17))
    labels, places, traits = (each.ravel() for each in grid)
    of_positives, of_negatives = -np.diff(truth.tpr) * truth.prevalence, -np.diff(truth.fpr) * (1 - truth.prevalence)
    shares = np.where(labels, of_positives[places], of_negatives[places]) * np.exp(-(traits**2) / 2)
    chances = DESIGNS[design](labels, truth.scores[places], traits)
    cumulative = np.cumsum(shares * chances)

    def draw(rng):
        picks = np.searchsorted(cumulative, rng.random(rows) * cumulative[-1])
        scores = rng.uniform(truth.scores[places[picks]], truth.scores[places[picks] + 1])
        return {"label": labels[picks], "score": scores, "weight": 1 / chances[picks]}

    return draw


def measures(truth, curve):
    for name, (goal, bound) in FLOORS.items():
        real = None
        with suppress(cutwise.UnattainableError):
            real = truth.at(cutwise.choose(curve, goal, at_least={name: bound}, confidence=0.95).cutoff)
        yield f"given: {name}", real is not None
        yield f"missed: {name}", real is not None and (getattr(real, name) or 0) < bound
        if real is not None:
            yield f"reached: {name}", getattr(real, goal)
    for kind, choice in {"fixed": cutwise.choose(curve, cutoff=2), "chosen": cutwise.choose(curve, "f1")}.items():
        for name in SHARES:
            if interval := choice.intervals.get(name):
                yield f"covers, {kind}: {name}", covers(interval, getattr(truth.at(choice.cutoff), name))
                yield f"width, {kind}: {name}", interval.high - interval.low


def simulate(design, rows, samples):
    """For each measure, its mean over the samples of one design and size."""
    truth, found = population(*TRUTH), defaultdict(list)
    draw, rng = sampler(truth, design, rows), np.random.default_rng([list(DESIGNS).index(design), rows])
    for _ in range(samples):
        curve = cutwise.roc("label", "score", weights="weight", data=draw(rng))
        for measure, value in measures(truth, curve) if curve.has_both_classes else ():
            found[measure].append(value)
    return {measure: np.mean(values) for measure, values in found.items()}


def main(samples=200, *designs):
    results = {(design, rows): simulate(design, rows, int(samples)) for design in designs or DESIGNS for rows in SIZES}
    for kinds in (("given", "missed", "reached"), ("covers, fixed", "covers, chosen", "width, fixed")):
        print(f"\n{' / '.join(kinds)}\n\n| design | labels | {' | '.join(SHARES)} |\n|---|--:{'|--:' * len(SHARES)}|")
        for (design, rows), found in results.items():
            cells = ([found.get(f"{kind}: {name}") for kind in kinds] for name in SHARES)
            shown = (" / ".join("-" if each is None else f"{100 * each:.1f}" for each in cell) for cell in cells)
            print(f"| {design} | {rows:,} | {' | '.join(shown)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
