"""How often a check gives each verdict, when nothing has changed and when something has.

Run it as `python benchmarks/checking.py [samples for each population]`. It is seeded.
"""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
from populations import population

import cutwise

PREVALENCE = 0.2
POPULATIONS = list(product(("equal normals", "skewed", "calibrated"), (0.75, 0.85)))
VERDICTS = ("holds", "too early", "broken")
VALUE = cutwise.Value(tp=90, fp=-10)


def drawn(truth, rows, rng):
    return dict(zip(("label", "score"), truth.draw(rows, rng), strict=True))


def made(truth, rows, rng, goal="balance", **limits):
    return cutwise.choose(cutwise.roc("label", "score", data=drawn(truth, rows, rng)), goal, **limits).rule


def less_sensitive(truth, rule, rows, rng, points):
    """New rows, in which that many points of the positives have fallen below the cut-off."""
    table = drawn(truth, rows, rng)
    falling = table["label"] & (rng.random(rows) < points / 100 / truth.at(rule.cutoff).sensitivity)
    return table | {"score": np.where(falling, table["score"].min(), table["score"])}


def changed(then, now, points, goal="balance", **limits):
    def check(truth, rng):
        rule = made(truth, then, rng, goal, **limits)
        return rule.check(less_sensitive(truth, rule, now, rng, points))

    return check


def monthly(points):
    """24 looks at 2,000 rows each, with any fall from the thirteenth on. One alarm makes the verdict broken."""

    def check(truth, rng):
        rule = made(truth, 2000, rng)
        months = [less_sensitive(truth, rule, 2000, rng, points * (month >= 12)) for month in range(24)]
        table = {name: np.concatenate([each[name] for each in months]) for name in ("label", "score")}
        found = rule.check(table | {"month": np.repeat(np.arange(24), 2000)}, period="month")
        return next((each for each in found.periods if each.verdict == "broken"), found)

    return check


def rarer_positives(truth, rng):
    rule, table = made(truth, 2000, rng, VALUE), drawn(truth, 2400, rng)
    kept = ~table["label"] | (rng.random(2400) < 0.25)
    return rule.check({name: values[kept] for name, values in table.items()})


def late_labels(truth, rng):
    rule = made(truth, 2000, rng)
    table = less_sensitive(truth, rule, 4000, rng, 30)
    known = (table["score"] >= rule.cutoff) | (rng.random(4000) < 0.25)
    return rule.check(table | {"label": np.where(known, table["label"], np.nan)})


CASES = {
    "unchanged; 2,000 rows then and now": changed(2000, 2000, 0),
    "the same, chosen by Youden's J": changed(2000, 2000, 0, "youden"),
    "the same, chosen for value": changed(2000, 2000, 0, VALUE),
    "the same, chosen for a sensitivity of 0.9": changed(2000, 2000, 0, "specificity", at_least={"sensitivity": 0.9}),
    "unchanged; 5,000 then, 500 now": changed(5000, 500, 0),
    "sensitivity down 15 points; 2,000 then and now": changed(2000, 2000, 15),
    "sensitivity down 0.3 points; 2,000 then and now": changed(2000, 2000, 0.3),
    "sensitivity down 0.3 points; 200,000 then and now": changed(200_000, 200_000, 0.3),
    "chosen for value, and positives a quarter as common": rarer_positives,
    "sensitivity down 30 points, and the unflagged mostly unlabelled": late_labels,
    "24 monthly looks, unchanged": monthly(0),
    "24 monthly looks, sensitivity down 15 points from the 13th": monthly(15),
}


def simulate(case, kind, samples):
    truth = population(*kind, PREVALENCE)
    rng = np.random.default_rng([list(CASES).index(case), POPULATIONS.index(kind)])
    return Counter(CASES[case](truth, rng).verdict for _ in range(samples))


def main(samples=150):
    print(f"| | {' | '.join(VERDICTS)} |\n|---|--:|--:|--:|")
    with ProcessPoolExecutor() as pool:
        for case in CASES:
            count = len(POPULATIONS)
            found = sum(pool.map(simulate, [case] * count, POPULATIONS, [int(samples)] * count), Counter())
            print(
                f"| {case} | {' | '.join(f'{100 * found[each] / found.total():.1f}' for each in VERDICTS)} |",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
