"""How often the guarantees, estimates and intervals of grey zones, segments and amounts are right.

Run it as `python benchmarks/richer_rules.py [samples for each population and size] [rule ...]`. It is seeded.
"""

import sys
from collections import defaultdict
from itertools import chain, product

import numpy as np
from honesty import covers
from scipy.special import ndtri
from scipy.stats import qmc

import cutwise
from cutwise import Cost
from cutwise.study.expected_gain import amounts_of
from cutwise.study.recipe import Recipe
from cutwise.study.rows import Rows

SIZES = (300, 2000)
NAMES, SHARES = np.array(list("abcd")), (0.4, 0.3, 0.2, 0.1)
# Each segment's prevalence and shift of the score, then the spread of the log amount and its shift for a positive.
POPULATIONS = {
    "alike": ((0.25, 0.25, 0.25, 0.25), (0, 0, 0, 0), 0.5, 0),
    "unlike": ((0.15, 0.25, 0.35, 0.45), (0.4, 0, -0.4, 0), 1.2, 0.3),
}
SEPARATION = 1.5

FIXED, AMOUNTS, REVIEWS = Cost(fp=10, fn=30), Cost(fp=10, fn="amount"), Cost(fp=10, fn="amount", review=3)
SIDES = {"rule_out": {"sensitivity": 0.9}, "rule_in": {"specificity": 0.9}}
FLOOR = {"at_least": {"sensitivity": 0.85}}
RULES = {
    "one cut-off, f1": {"goal": "f1"},
    "per": {"goal": FIXED, "per": "segment"},
    "per, equal": {"goal": FIXED, "per": "segment", "equal": "sensitivity"},
    "amounts": {"goal": AMOUNTS},
    "amounts, review": {"goal": REVIEWS},
    "grey zone by costs": {"goal": Cost(fp=10, fn=30, review=3)},
    "grey zone by minimums": SIDES,
    "per, grey zone": SIDES | {"per": "segment"},
}
GUARANTEED = {
    "per": FLOOR,
    "per, equal": FLOOR,
    "amounts": FLOOR,
    "amounts, review": {"at_least": {"sensitivity": 0.9}},
    "grey zone by minimums": {},
    "per, grey zone": {},
}
TABLES = {
    "Minimums with 95% confidence, %": ("answered", "missed", "true sensitivity"),
    "Bias, same rows / expected: points, and % of the true cost": ("sensitivity", "specificity", "cost", "no estimate"),
    "Coverage of 95% intervals, %": ("covers sensitivity", "covers cost", "covers advantage"),
    "Gap in sensitivity between segments, points": ("gap here", "gap expected", "gap on new rows"),
    "One cut-off in place of the richer rule, % of samples": ("richer is better", "replaced", "wrongly replaced"),
}


def table_of(population, uniforms):
    """A row for each four uniform numbers."""
    prevalences, shifts, spread, lift = POPULATIONS[population]
    segments = np.searchsorted(np.cumsum(SHARES)[:-1], uniforms[:, 0])
    labels = uniforms[:, 1] < np.take(prevalences, segments)
    scores = ndtri(uniforms[:, 2]) + SEPARATION * labels + np.take(shifts, segments)
    amounts = 20 * np.exp(spread * ndtri(uniforms[:, 3]) + lift * labels)
    return {"label": labels, "score": scores, "segment": NAMES[segments], "amount": amounts}


def truth_of(population):
    """Evenly spread rows, which stand for the population far better than as many random ones."""
    return table_of(population, qmc.Sobol(4, seed=0).random_base2(15))


def judged(choice, table):
    """The rule's figures on a table, with the cost for one row. A review decides its row rightly."""
    flags, labels = choice.rule.decide(table, force=True).flags, table["label"]
    figures = {"sensitivity": np.mean(flags[labels] == 1), "specificity": np.mean(flags[~labels] < 1)}
    if isinstance(cost := choice.goal, Cost):
        misses = np.where(labels & (flags == 0), table.get(cost.fn, cost.fn), 0)
        figures["cost"] = np.mean(misses + cost.fp * (~labels & (flags == 1)) + (cost.review or 0) * (flags % 1 > 0))
    return figures


def chosen(table, **options):
    return cutwise.choose(cutwise.roc("label", "score", data=table), data=table, **options)


def guarantees(options, table, truth):
    """Judged by the policy alone, because making a rule also works out its estimate for new data, which is slow."""
    try:
        choice = chosen(table, confidence=0.95, **options)
    except cutwise.UnattainableError:
        yield from {"answered": False, "missed": False}.items()
        return
    real = choice.rows.like(truth).outcome(choice.policy, None, None)
    floors = options.get("at_least") or options["rule_out"] | options["rule_in"]
    yield "answered", True
    yield "missed", real.passed.sensitivity < floors["sensitivity"] or real.specificity < floors.get("specificity", 0)
    yield "true sensitivity", real.passed.sensitivity


def estimates(choice, rows, truth):
    real, outcomes = judged(choice, truth), (choice.here, choice.expected or choice.here)
    yield "no estimate", choice.expected is None
    for name in ("sensitivity", "specificity"):
        yield name, [getattr(each, name) - real[name] for each in outcomes]
    yield "covers sensitivity", covers(choice.intervals["sensitivity"], real["sensitivity"])
    if "cost" in real:
        yield "cost", [each.money / (rows * real["cost"]) - 1 for each in outcomes]
        yield "covers cost", covers(choice.money_interval, rows * real["cost"])
        if choice.advantage:
            gain = judged(choice.single, truth)["cost"] - real["cost"]
            yield "covers advantage", covers(choice.advantage, rows * gain)


def gaps(choice, new):
    flagged = choice.rule.decide(new, force=True).flagged
    positives = (new["label"] & (new["segment"] == name) for name in choice.gap.segments)
    yield "gap here", choice.gap.here
    yield "gap expected", choice.gap.expected
    yield "gap on new rows", np.ptp([flagged[each].mean() for each in positives if each.any()])


def replacements(choice, options, table, truth):
    """A rule that was replaced is solved again without that safeguard."""
    richer = choice
    if choice.why_single:
        recipe = Recipe.of(**options)
        rows = Rows(choice.curve, table).loaded(recipe.amount_columns, recipe.per)
        richer = cutwise.Choice._solved(recipe, rows, amounts_of(recipe, rows))
    is_better = judged(richer, truth)["cost"] < judged(richer.single, truth)["cost"]
    yield "richer is better", is_better
    yield "replaced", richer is not choice
    yield "wrongly replaced", richer is not choice and is_better


def measures(options, table, new, truth):
    choice = chosen(table, **options)
    yield from estimates(choice, len(table["label"]), truth)
    if choice.gap:
        yield from gaps(choice, new)
    if choice.why_single or choice.recipe.is_optional:
        yield from replacements(choice, options, table, truth)


def simulate(rule, population, rows, samples):
    """For each measure, its mean over the samples of one population and size. Guarantees take three times as many."""
    truth, found = truth_of(population), defaultdict(list)
    rng = np.random.default_rng([list(RULES).index(rule), list(POPULATIONS).index(population), rows])

    def draw():
        return table_of(population, rng.random((rows, 4)))

    runs = [measures(RULES[rule], draw(), draw(), truth) for _ in range(samples)]
    if rule in GUARANTEED:
        runs += [guarantees(RULES[rule] | GUARANTEED[rule], draw(), truth) for _ in range(3 * samples)]
    for measure, value in chain(*runs):
        found[measure].append(value)
    return {measure: np.mean(values, axis=0) for measure, values in found.items()}


def shown(figures):
    return "-" if figures is None else " / ".join(f"{100 * each:.1f}" for each in np.atleast_1d(figures))


def main(samples=100, *rules):
    results = {cell: simulate(*cell, int(samples)) for cell in product(rules or RULES, POPULATIONS, SIZES)}
    for title, names in TABLES.items():
        print(f"\n{title}\n\n| rule | population | rows | {' | '.join(names)} |\n|---|---|--:{'|--:' * len(names)}|")
        for (rule, population, rows), found in results.items():
            if names[0] in found:
                print(f"| {rule} | {population} | {rows:,} | {' | '.join(shown(found.get(each)) for each in names)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
