"""How often intervals, floors and checks are right when each subject has several rows.

Run it as `python benchmarks/subjects.py [samples for each cell]`. It is seeded.
"""

import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from itertools import product

import numpy as np
from honesty import best_within, covers
from populations import population

import cutwise

SHAPES = {
    "pairs": lambda count, rng: np.full(count, 2),
    "twelves": lambda count, rng: np.full(count, 12),
    "very unequal": lambda count, rng: np.ceil(rng.lognormal(1, 1.2, count)).astype(int),
}
COUNTS = (40, 120, 500)
POPULATIONS = {
    "one label, close scores": (("equal normals", 0.8, 0.3), (1, 0.8)),
    "like labels, like scores": (("skewed", 0.75, 0.3), (0.5, 0.5)),
    "like labels, loose scores": (("calibrated", 0.85, 0.2), (0.7, 0.2)),
}
"""Each with the latent correlation of a subject's labels, and of its scores."""
FLOORS = {"sensitivity": ("specificity", 0.7), "specificity": ("sensitivity", 0.8), "precision": ("sensitivity", 0.4)}


def measures(truth, draw):
    table = draw()
    curve = cutwise.roc("label", "score", data=table, cluster="subject")
    yield "AUC", covers(cutwise.auc_interval(curve), truth.auc)
    yield "AUC, as if independent", covers(cutwise.auc_interval(cutwise.roc(table["label"], table["score"])), truth.auc)
    study = cutwise.Study(choice := cutwise.choose(curve, "balance"))
    for name in ("sensitivity", "specificity", "precision"):
        yield name, covers(study.intervals[name], getattr(truth.at(choice.cutoff), name))
    for goal in ("balance", "youden"):
        yield f"cut-off, {goal}", covers(cutwise.cutoff_interval(curve, goal), best_within(truth, curve, goal))
    for name, (goal, bound) in FLOORS.items():
        missed = False
        with suppress(cutwise.UnattainableError):
            cutoff = cutwise.choose(curve, goal, at_least={name: bound}, confidence=0.95).cutoff
            missed = (getattr(truth.at(cutoff), name) or 0) < bound
        yield f"missed: {name} {bound}", missed
    yield "broken: unchanged", study.rule.check(draw()).verdict == "broken"


def simulate(cell, samples):
    """For each measure, whether it was so in each sample of one shape, count of subjects and population."""
    shape, count, name = cell
    kind, alike = POPULATIONS[name]
    truth, found = population(*kind), defaultdict(list)
    rng = np.random.default_rng([list(SHAPES).index(shape), count, list(POPULATIONS).index(name)])

    def draw():
        subjects = np.repeat(np.arange(count), SHAPES[shape](count, rng))
        labels, scores = truth.draw_subjects(subjects, alike, rng)
        return {"label": labels, "score": scores, "subject": subjects}

    for _ in range(samples):
        for measure, value in measures(truth, draw):
            found[measure].append(value)
    return found


def main(samples=300):
    cells, groups = list(product(SHAPES, COUNTS, POPULATIONS)), list(product(SHAPES, COUNTS))
    with ProcessPoolExecutor() as pool:
        results = dict(zip(cells, pool.map(simulate, cells, [int(samples)] * len(cells)), strict=True))
    print(f"| | all | {' | '.join(f'{shape}, {count}' for shape, count in groups)} |")
    print("|---" + "|--:" * (len(groups) + 1) + "|")
    for measure in results[cells[0]]:
        shares = [np.mean([results[*group, name][measure] for name in POPULATIONS]) for group in groups]
        print(f"| {measure} | {' | '.join(f'{100 * each:.1f}' for each in (np.mean(shares), *shares))} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
