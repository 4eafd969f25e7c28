"""How often cutwise's intervals, floors, expectations and checks are right, on populations of known truth.

Run it as `python benchmarks/honesty.py [samples for each population and size] [part ...]`. It is seeded.
"""

import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from itertools import product

import numpy as np
from populations import FAMILIES, SMOOTH, population
from scipy.special import expit, logit, ndtr

import cutwise

AUCS, PREVALENCES, SIZES = (0.7, 0.85, 0.95), (0.05, 0.2, 0.5), (100, 500, 5000)
GOALS = {"youden": "youden", "cost": cutwise.Cost(fp=1, fn=5), "f1": "f1"}
RATES = ("sensitivity", "specificity", "precision", "npv", "lr_positive", "lr_negative")
FLOORS = {
    "sensitivity 0.9": ("specificity", {"sensitivity": 0.9}),
    "specificity 0.9": ("sensitivity", {"specificity": 0.9}),
    "precision 0.7": ("sensitivity", {"precision": 0.7}),
    "npv 0.95": ("specificity", {"npv": 0.95}),
    "sensitivity 0.7 and precision 0.5": ("sensitivity", {"sensitivity": 0.7, "precision": 0.5}),
}


def covers(interval, truth):
    return interval.low <= truth <= interval.high


def best_within(truth, curve, goal, floor=0):
    """Beyond the sample's range all cut-offs act alike. On a scale, a level stands for the gap below it."""
    return np.clip(truth.best(goal, floor) - truth.is_ordinal / 2, *np.add(curve.score_range, [-1e-9, 1e-9]))


def areas(truth, curve, rng):
    yield "AUC", covers(cutwise.auc_interval(curve), truth.auc)
    yield "AUC, DeLong's Wald (not the default)", covers(cutwise.auc_interval(curve, "delong"), truth.auc)
    band = cutwise.roc_band(curve)
    yield "ROC band at FPR 0.2", band.low[40] <= np.interp(-0.2, -truth.fpr, truth.tpr) <= band.high[40]


def parts(truth, curve, rng):
    rates = np.linspace(0, 1, 2001)
    sensitivities = np.interp(-rates, -truth.fpr, truth.tpr)
    for rate in (0.8, 0.95):
        point = cutwise.roc_point(curve, sensitivity=rate)
        yield f"specificity at sensitivity {rate}", covers(point, 1 - np.interp(-rate, -truth.tpr, truth.fpr))
    point = cutwise.roc_point(curve, specificity=0.9)
    yield "sensitivity at specificity 0.9", covers(point, sensitivities[200])
    area = np.trapezoid(sensitivities[:401], rates[:401])
    yield "partial AUC, specificity 0.8 to 1", covers(cutwise.partial_auc(curve, specificity=(0.8, 1)).interval, area)
    area = np.trapezoid(1 - np.interp(-rates[1600:], -truth.tpr, truth.fpr), rates[1600:])
    yield "partial AUC, sensitivity 0.8 to 1", covers(cutwise.partial_auc(curve, sensitivity=(0.8, 1)).interval, area)

    labels, _ = truth.draw(curve.subject.rows, rng)
    shared = rng.normal(size=len(labels))
    first, second = (truth.scores_at(labels, ndtr((shared + rng.normal(size=len(labels))) / 2**0.5)) for _ in range(2))
    options = {"at": {"specificity": 0.9}, "partial": {"specificity": (0.8, 1)}}
    for each in cutwise.compare(labels, {"a": first, "b": second}, **options).contrasts:
        yield f"difference in {each.title}", covers(each.differences[0].difference, 0)


def calibration(truth, curve, rng):
    """On probabilities that are right, whatever the population."""
    risks = expit(rng.normal(logit(truth.prevalence), 4 * (truth.auc - 0.5), curve.subject.rows))
    if 2 <= (labels := rng.random(len(risks)) < risks).sum() <= len(risks) - 2:
        found = cutwise.calibration(cutwise.roc(labels, risks))
        for name, interval, perfect in (("slope", found.slope, 1), ("intercept", found.intercept, 0)):
            if interval:
                yield f"calibration {name}", covers(interval, perfect)
        if smooth := found.smooth:
            yield (
                "calibration band, at a quarter of its range",
                smooth.low[15] <= smooth.predicted[15] <= smooth.high[15],
            )


def cutoffs(truth, curve, rng):
    asked = {name: (goal, 0) for name, goal in GOALS.items()}
    asked |= {name: (name, 0) for name in ("balance", "topleft", "mcc")} | {"floor": ("specificity", 0.9)}
    for name, (goal, floor) in asked.items():
        interval = cutwise.cutoff_interval(curve, goal, at_least={"sensitivity": floor} if floor else None)
        yield f"cut-off, {name}", covers(interval, best_within(truth, curve, goal, floor))


def rates(truth, curve, rng):
    for goal in ("balance", "youden"):
        study = cutwise.Study(choice := cutwise.choose(curve, goal))
        real = truth.at(choice.cutoff)
        for name in RATES:
            if name in study.intervals and getattr(real, name) is not None:
                yield f"{name}, {goal}", covers(study.intervals[name], getattr(real, name))
        yield f"bias: J on the same rows, {goal}", choice.confusion.youden - real.youden
        yield f"bias: J expected on new data, {goal}", choice.expected.youden - real.youden


def weighted(truth, curve, rng):
    """With lognormal weights that say nothing about the rows, so the truth is the same."""

    def draw(rows):
        return dict(zip(("label", "score"), truth.draw(rows, rng), strict=True), weight=rng.lognormal(0, 0.75, rows))

    curve = cutwise.roc("label", "score", weights="weight", data=draw(curve.subject.rows))
    study = cutwise.Study(choice := cutwise.choose(curve, "youden"))
    real = truth.at(choice.cutoff)
    yield "AUC, weighted", covers(study.auc, truth.auc)
    yield "cut-off, youden, weighted", covers(study.interval, best_within(truth, curve, "youden"))
    if choice.expected:
        yield "bias: J expected on new data, youden, weighted", choice.expected.youden - real.youden
    yield "broken: youden, weighted, 20,000 new rows", study.rule.check(draw(20_000)).verdict == "broken"


def floors(truth, curve, rng):
    def misses(choice, bounds):
        real = truth.at(choice.cutoff)
        return any((getattr(real, name) or 0) < bound for name, bound in bounds.items())

    goal, bounds = FLOORS["sensitivity 0.9"]
    yield "missed: sensitivity 0.9, no confidence", misses(cutwise.choose(curve, goal, at_least=bounds), bounds)
    for name, (goal, bounds) in FLOORS.items():
        missed = False
        with suppress(cutwise.UnattainableError):
            missed = misses(cutwise.choose(curve, goal, at_least=bounds, confidence=0.95), bounds)
            yield f"missed: {name}, of those answered", missed
        yield f"missed: {name}", missed


def regrets(truth, curve, rng):
    for name, goal in GOALS.items():
        exact, smooth = (cutwise.choose(curve, goal, smooth=each).cutoff for each in (False, True))
        yield f"regret: {name}", (truth.regret(goal, exact), truth.regret(goal, smooth))


def checks(truth, curve, rng):
    for name, options in {"youden": {"goal": "youden"}, "plain floor": {"at_least": {"sensitivity": 0.9}}}.items():
        rule = cutwise.Rule.of(cutwise.choose(curve, **options))
        for rows in (200, 20_000):
            labels, scores = truth.draw(rows, rng)
            yield f"broken: {name}, {rows:,} new rows", rule.check(scores, labels).verdict == "broken"


PARTS = {each.__name__: each for each in (areas, parts, calibration, cutoffs, rates, floors, regrets, checks, weighted)}
EFFORT = {
    "areas": 4,
    "parts": 1,
    "calibration": 1,
    "cutoffs": 2,
    "regrets": 4,
    "floors": 4,
    "rates": 1,
    "checks": 1,
    "weighted": 1,
}
"""Cheap parts take more samples."""


def simulate(part, cell, samples):
    """For each measure, its value on each sample from one population at one size."""
    family, auc, prevalence, rows = cell
    truth, found = population(family, auc, prevalence), defaultdict(list)
    rng = np.random.default_rng([list(FAMILIES).index(family), int(100 * auc), int(100 * prevalence), rows])
    for _ in range(samples):
        for measure, value in PARTS[part](truth, cutwise.roc(*truth.draw(rows, rng)), rng):
            found[measure].append(value)
    return found


def summary(measure, cells):
    """The figure at each size, then the worst group (a family at one size) of each kind of population."""
    is_regret = measure.startswith("regret")

    def figure(wanted):
        chosen = [values for cell, values in cells.items() if wanted(cell) and values]
        if not chosen:
            return np.nan
        if not is_regret:
            return 100 * np.mean(np.concatenate(chosen))
        return np.exp(np.mean(np.log([ratio(values) for values in chosen])))

    def ratio(values):
        exact, smooth = np.mean(values, axis=0) + 1e-5
        return smooth / exact

    def worst(families):
        if is_regret:
            return max(ratio(values) for cell, values in cells.items() if cell[0] in families)
        groups = [figure(lambda cell, group=group: cell[::3] == group) for group in product(families, SIZES)]
        return max(filter(np.isfinite, groups), key=abs) if ":" in measure else np.nanmin(groups)

    def kinds(families):
        return figure(lambda cell: cell[0] in families), worst(families)

    by_size = [figure(lambda cell, rows=rows: cell[3] == rows and cell[0] in SMOOTH) for rows in SIZES]
    others = [[name for name in FAMILIES if name.startswith(kind)] for kind in ("ordinal", "abrupt")]
    digits = 2 if is_regret else 1
    shown = [f"{each:.{digits}f}" for each in (figure(lambda cell: True), *by_size)]
    shown += [f"{mean:.{digits}f} / {low:.{digits}f}" for mean, low in map(kinds, [SMOOTH, *others])]
    return f"| {measure} | {' | '.join(shown)} |"


def main(samples=40, *parts):
    cells = list(product(FAMILIES, AUCS, PREVALENCES, SIZES))
    print("| measure | all | smooth, n = 100 | 500 | 5000 | smooth: mean / worst | ordinal | abrupt jump |")
    print("|---" * 8 + "|")
    with ProcessPoolExecutor() as pool:
        for part in parts or PARTS:
            count = int(samples) * EFFORT[part]
            results = list(pool.map(simulate, [part] * len(cells), cells, [count] * len(cells)))
            for measure in dict.fromkeys(name for each in results for name in each):
                print(summary(measure, {cell: each[measure] for cell, each in zip(cells, results, strict=True)}))
            sys.stdout.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
