"""How often a check gives each verdict, when nothing has changed and when something has.

Run it as `python benchmarks/checking.py [samples for each population]`. It is seeded.
"""

import sys
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product

import numpy as np
import polars as pl
from populations import population

import cutwise

PREVALENCE = 0.2
POPULATIONS = list(product(("equal normals", "skewed", "calibrated"), (0.75, 0.85)))
KEPT = 0.4
"""The share of the positives that an action prevents."""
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


def small_months(first_bad, looks):
    """400 positives at first and 70 a month. From `first_bad` on, sensitivity is 19 points lower, at about 50%."""

    def check(truth, rng):
        rule = made(truth, 2000, rng, "specificity", at_least={"sensitivity": 0.69})
        rule = cutwise.choose(cutwise.roc("label", "score", data=drawn(truth, 2000, rng)), cutoff=rule.cutoff).rule
        months = [less_sensitive(truth, rule, 350, rng, 19 * (month >= first_bad)) for month in range(looks)]
        table = {name: np.concatenate([each[name] for each in months]) for name in ("label", "score")}
        found = rule.check(table | {"month": np.repeat(np.arange(looks), 350)}, period="month")
        return next((each for each in found.periods[first_bad % looks :] if each.verdict == "broken"), found)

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
    "24 months of 70 positives, unchanged": small_months(24, 24),
    "the first 3 such months, sensitivity down from 69 to 50%": small_months(0, 3),
    "the same fall after 12 good months, within 3 months": small_months(12, 15),
}


def simulate(case, kind, samples):
    truth = population(*kind, PREVALENCE)
    rng = np.random.default_rng([list(CASES).index(case), POPULATIONS.index(kind)])
    return Counter(CASES[case](truth, rng).verdict for _ in range(samples))


def campaign(rows, held, kind, samples):
    """How often the interval covers the true effect and the true money, and the rule is called broken."""
    truth, rng, found = population(*kind, PREVALENCE), np.random.default_rng([rows, POPULATIONS.index(kind)]), []
    for _ in range(samples):
        rule, table = made(truth, 2000, rng, VALUE), pl.DataFrame(drawn(truth, rows, rng))
        listed = rule.apply(table.with_columns(customer=rng.integers(10**12, size=rows)), holdout=held)
        is_kept = (listed["act"] == 1) & pl.Series(rng.random(rows) < KEPT)
        check, effect = (
            rule.check(listed.with_columns(label=pl.col("label") & ~is_kept)),
            -KEPT * truth.at(rule.cutoff).precision,
        )
        measured, money = check.campaign, listed["act"].sum() * (-100 * effect - 10)
        covers = (
            measured.effect.low <= effect <= measured.effect.high,
            measured.money.low <= money <= measured.money.high,
        )
        found.append([*covers, check.verdict == "broken"])
    return np.mean(found, axis=0)


def campaigns(samples):
    print("| rows | held back | covers the effect | covers the money | rule called broken |\n|--:|--:|--:|--:|--:|")
    with ProcessPoolExecutor() as pool:
        for rows, held in ((1000, 0.1), (5000, 0.1), (5000, 0.5)):
            found = np.mean(list(pool.map(partial(campaign, rows, held, samples=samples), POPULATIONS)), axis=0)
            print(f"| {rows:,} | {held:.0%} | {' | '.join(f'{100 * each:.1f}' for each in found)} |", flush=True)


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
    print()
    campaigns(2 * int(samples))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*sys.argv[1:])
