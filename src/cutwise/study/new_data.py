"""What a rule is expected to do on new rows, and whether it beats another rule there.

There is one estimate. The rows are halved at random, many times, and the whole choice is made on each half. The gap
between the half that chose and the other half, scaled to the whole sample, comes off the rule's own outcome. Cut-offs
on the score are halved on the tally, and a rule that reads other columns on the rows themselves.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.metrics import Confusion, Metric
from cutwise.core.sample import Sample
from cutwise.rule.outcome import Outcome
from cutwise.rule.policies import FLAG, REVIEW, Cutoff, ExpectedGain, Policy, Zones
from cutwise.scoring.amounts import Amounts
from cutwise.stats.holdout import AT_A_PEAK, candidates_in, counts_of, excess, less_excess, optimism
from cutwise.stats.inference import successes_and_failures
from cutwise.stats.interval import z_for
from cutwise.study.grey_zone import pairs_of_halves
from cutwise.study.recipe import Recipe
from cutwise.study.rows import AnyRows, LoadedRows
from cutwise.study.segment_rankings import can_be_evened
from cutwise.study.solving import Solved, solve

MOST_ROWS_HALVED = 200_000
"""With more rows than this, a rule's few parameters flatter it by next to nothing."""
HALVED_ROWS = 30_000
"""The rows are halved from 2 to 10 times, until about this many have been held out."""


def expected_outcome(recipe: Recipe, rows: AnyRows, solved: Solved, here: Outcome) -> Outcome | None:
    """The outcome on as many new rows. None if nothing was chosen, or if there are too few rows to halve."""
    policy, amounts = solved.policy, here.amounts
    if isinstance(rows, LoadedRows) and rows.honest is not rows:
        rows, here = rows.honest, rows.honest.outcome(policy, amounts, recipe.prevalence)
    elif recipe.given:
        return None
    money: float | None = 0
    if recipe.given or policy == Cutoff(None) or (isinstance(rows, LoadedRows) and _is_large(rows)):
        gaps: Floats | None = np.zeros((2, 2))
    elif isinstance(rows, LoadedRows):
        gaps, money = _on_the_rows(recipe.as_achieved(here), rows, amounts)
    else:
        gaps = _on_the_tally(recipe, rows.curve, solved, here)
    if gaps is None:
        return None
    flagged, passed = less_excess(here.confusion, gaps[:, 0]), less_excess(here.passed, gaps[:, -1])
    expected = Outcome(flagged, passed, amounts=amounts)
    if here.money is not None and money is not None and amounts and amounts.columns:
        return replace(expected, money=here.money - money)
    return expected.priced()


def _is_large(rows: LoadedRows) -> bool:
    return rows.sample.subject.rows > MOST_ROWS_HALVED


def _on_the_tally(recipe: Recipe, curve: Curve, solved: Solved, here: Outcome) -> Floats | None:
    """How many more of each class are flagged, and flagged or reviewed, than on new rows."""
    table, policy = recipe.criterion.grid(curve), solved.policy
    grid = None if table is None else curve.signed_or_nobody(table.cutoffs)
    if solved.solution:
        nearby, _ = curve.near(solved.solution.cutoff)
        found = optimism(nearby, solved.solution.in_sample, grid, curve.clusters, smooth=recipe.criterion.smooth)
        return None if found is None else found[:, None]
    assert isinstance(policy, Zones)
    tally = curve.landmarks(1024, [*policy.ends, *([] if table is None else table.cutoffs[1:].tolist())])
    limits = tuple(replace(each, unscored=curve.unscored) for each in recipe.limits)
    plain = recipe.with_problem(limits=limits).as_achieved(here)

    def pick(steps: Floats) -> Floats:
        return pairs_of_halves(plain, counts_of(steps, recipe.prevalence), candidates_in(tally, grid))

    return excess(tally, pick, curve.clusters, 1 if recipe.sides else AT_A_PEAK)


def _on_the_rows(recipe: Recipe, rows: LoadedRows, amounts: Amounts | None) -> tuple[Floats | None, float | None]:
    """The same, and how much more money the rows give."""
    rows, _ = rows.in_order()
    is_positive, masses, gaps = rows.sample.is_positive, rows.masses, []
    totals = np.bincount(~is_positive, masses)
    with suppress(CutwiseError):
        for held in rows.folds(2, min(max(HALVED_ROWS // len(masses), 2), 10)):
            with suppress(CutwiseError):
                policy = solve(recipe.scaled(masses[~held].sum() / masses.sum()), rows.where(~held), amounts).policy
                # Each half counts for as much of a class as all the rows do: the choosing half for, the other against.
                cells = 2 * held + ~is_positive
                scales = (np.append(totals, -totals) / np.bincount(cells, masses))[cells]
                flags = rows.flags(policy)
                money = rows.money(amounts, flags) if amounts and amounts.columns else 0
                values = masses * (flags >= FLAG), masses * (flags >= REVIEW), money
                gaps.append([np.bincount(~is_positive, scales * each) for each in values])
    if not gaps:
        return None, None
    *counts, money = np.mean(gaps, axis=0) * 0.5 ** (AT_A_PEAK if recipe.one_cutoff else 1)
    return np.transpose(counts), float(money @ rows.class_scales(recipe.prevalence))


def margin_of_gain(recipe: Recipe, rows: LoadedRows, *rules: tuple[Policy, Outcome]) -> float:
    """How far the 95% interval of one rule's gain over another reaches either way."""
    first, second = (_contributions(recipe, rows.honest, *each) for each in rules)
    return max(reach_of_total(rows.sample, first - second), _margin_by_risk(rows.honest, *rules))


def _margin_by_risk(rows: LoadedRows, own: tuple[Policy, Outcome], other: tuple[Policy, Outcome]) -> float:
    """The same from the rows' risks. The labels alone say too little where few rows differ and none was positive."""
    policy = own[0]
    if not isinstance(policy, ExpectedGain):
        return 0
    differing = rows.where(np.flatnonzero(rows.flags(policy) != rows.flags(other[0])))
    risks = policy.risk(differing.backend, differing.measure)
    gain, loss, _ = policy.amounts.stakes(differing.backend)
    flags = [differing.flags(each) for each in (policy, other[0])]
    found, alarms = (np.subtract(*((each >= least) * 1.0 for each in flags)) for least in (REVIEW, FLAG))
    variances = differing.masses * risks * (1 - risks) * (found * gain + alarms * loss) ** 2
    return z_for(0.95) * math.sqrt(variances.sum() / rows.efficiency)


def _contributions(recipe: Recipe, rows: LoadedRows, policy: Policy, outcome: Outcome) -> Floats:
    """What each row adds to a rule's money, or else to first order to the goal's figure."""
    flags = rows.flags(policy)
    if outcome.amounts:
        return rows.money(outcome.amounts, flags) * rows.row_scales(recipe.prevalence)
    at, nudge = outcome.resolved, outcome.resolved.total * 1e-6
    tp, fp, fn, tn = np.array(at.counts)[:, None] + nudge * np.eye(4, 5)
    nudged = Confusion(tp, fp, fn, tn, at.prevalence)
    figures = np.nan_to_num(recipe.baseline_metric(nudged))
    return np.asarray(rows.masses * ((figures[:4] - figures[4]) / nudge)[rows.cells(flags)])


def reach_of_total(sample: Sample, values: Floats) -> float:
    """How far the 95% interval of a sum over the rows reaches either way. Each value includes its row's mass."""
    masses = sample.masses
    return z_for(0.95) * math.sqrt(sample.variance_of_sum(values - masses * values.sum() / masses.sum()))


def with_the_same_optimism(part: Confusion, here: Confusion, expected: Confusion) -> Confusion:
    """A segment's counts, less its share of what the whole is expected to lose on new rows."""
    shares = np.array([(here.tp - expected.tp) / here.positives, (here.fp - expected.fp) / here.negatives])
    sizes = np.array([part.positives, part.negatives])
    tp, fp = np.clip([part.tp, part.fp] - shares * sizes, 0, sizes).tolist()
    return Confusion(tp, fp, part.positives - tp, part.negatives - fp)


@dataclass(frozen=True)
class Gap:
    """The range of a figure over the `segments` that had enough cases to be evened.

    It is given for these rows, for the `single` cut-off, and as `expected` on as many new rows. There, each segment's
    cut-off is off by one sample's error, and the new sample adds its own.
    """

    metric: str
    segments: tuple[str, ...]
    here: float
    single: float
    expected: float

    @classmethod
    def of(cls, metric: Metric, rows: LoadedRows, outcomes: Sequence[Outcome]) -> "Gap":
        evened = [each for each in outcomes if each.curve and can_be_evened(rows, each.curve.tally, metric)]
        figures = np.array([metric(each.counts_for(metric)) for each in evened])
        singles = [metric((each.single or each).confusion) for each in evened]
        cases = rows.efficiency * np.array(
            [sum(successes_and_failures(metric.name, each.confusion)) for each in evened]
        )
        shares = (figures * cases + 1) / (cases + 2)
        errors = np.sqrt(2 * shares * (1 - shares) / cases) * np.random.default_rng(0).normal(size=(4000, len(cases)))
        expected = np.ptp(np.clip(figures + errors, 0, 1), axis=1).mean()
        return cls(
            metric.name, tuple(each.name for each in evened), *map(float, (np.ptp(figures), np.ptp(singles), expected))
        )
