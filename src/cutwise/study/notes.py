"""Which notes a choice calls for."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from cutwise.core.curve import Curve
from cutwise.core.goals import Custom, Payoff
from cutwise.core.metrics import Confusion
from cutwise.core.search import Problem
from cutwise.core.text import percent
from cutwise.core.wording import choosing as wording
from cutwise.core.wording import fitting, methods
from cutwise.core.wording.follow_up import censoring_assumed, censoring_differs
from cutwise.core.wording.note import Note
from cutwise.core.wording.rows import score_may_be_a_code
from cutwise.core.wording.rules import total_rests_on_few_rows
from cutwise.data.signs import MOST_CODES, special_codes
from cutwise.rule.policies import Cutoff, Zones
from cutwise.scoring.effects import measurements
from cutwise.scoring.levels import level_key
from cutwise.stats.floors import as_floor
from cutwise.stats.inference import successes_and_failures
from cutwise.stats.interval import Interval
from cutwise.stats.money import rests_on_few_rows
from cutwise.stats.survival import censoring_trend
from cutwise.study.rows import LoadedRows

if TYPE_CHECKING:
    from cutwise.study.choice import Choice

FAR_WORSE = 0.1
SURELY = 1.15
"""Two figures are looked at, so a 95% margin is widened by this much."""


def notes_on(choice: "Choice") -> Iterator[Note]:
    yield from filter(None, [choice.why_single])
    if choice.in_sample:
        yield from _on_the_goal(choice, choice.in_sample)
    elif choice.recipe.given:
        low, high = choice.curve.score_range
        if not all(low <= each <= high for each in choice.cutoffs.values() if each is not None):
            yield wording.outside_the_scores(low, high)
    if choice.curve.subject.left_out.positives and not choice.fit:
        yield wording.unscored_are_missed(choice.curve.with_unscored(choice.confusion).sensitivity)
    if not choice.fit and (codes := _special_scores(choice.curve)):
        yield score_may_be_a_code(choice.curve.subject.score, codes)
    yield from _on_amounts(choice)
    yield from _on_the_grey_zone(choice)
    yield from _on_certainty(choice)
    if choice.prevalence is not None:
        yield wording.another_prevalence(choice.population, *choice.confusion.counts, choice.fit is not None)
    if choice.fit and choice.fit.incomplete and isinstance(choice.policy, Cutoff | Zones):
        at = choice.fit.incomplete.at(choice.policy.ends[1])
        yield fitting.incomplete_rows(choice.fit.incomplete.subject.rows, at.tp, at.positives, at.fp, at.negatives)
    yield from _on_capacity(choice)
    yield from _on_segments(choice)
    yield from _on_test_rows(choice)
    yield from _on_the_last_period(choice)


def _on_amounts(choice: "Choice") -> Iterator[Note]:
    rows, amounts, decided = choice.rows, choice.amounts, choice.here.decided
    if not (isinstance(rows, LoadedRows) and amounts and decided and decided.sums is not None):
        return
    for column in amounts.columns.values():
        if blanks := int(np.isnan(measurements(column.feature, rows.backend)).sum()):
            yield wording.missing_amounts(column.column, blanks, column.median)
    if rests_on_few_rows(decided.sums, rows.sample.subject.rows):
        yield total_rests_on_few_rows(amounts.kind, [each.column for each in amounts.features])


def _on_the_grey_zone(choice: "Choice") -> Iterator[Note]:
    if choice.policy.reviews and choice.criterion and not choice.here.reviewed.flagged:
        yield wording.one_cutoff_does() if choice.recipe.sides else wording.no_review_pays()


def _special_scores(curve: Curve) -> list[float]:
    tally = curve.tally
    ends = np.unique(np.clip(np.r_[: 2 * MOST_CODES, len(tally) - 2 * MOST_CODES : len(tally)], 0, len(tally) - 1))[
        ::-1
    ]
    sizes = (tally.sums[:2, ends + 1] - tally.sums[:2, ends]).sum(axis=0)
    return [] if tally.weighted else [curve.subject.sign * each for each in special_codes(tally.low[ends], sizes)]


def _on_the_goal(choice: "Choice", problem: Problem) -> Iterator[Note]:
    ends = choice.curve.tally.confusion(np.array([0, -1]), choice.prevalence)
    as_good = problem.merit(ends) >= problem.to_beat(problem.merit(choice.ties.confusion)[:1])
    if as_good.any():
        yield wording.trivial_goal(np.array(["nobody", "everybody"])[as_good].tolist())
    elif len(choice.ties) > 1:
        yield wording.tied_cutoffs(len(choice.ties), [cutoff for cutoff, _ in choice.ties[:5]])
    if isinstance(problem.goal, Payoff) and problem.goal.rewarded_errors:
        yield wording.rewarded_errors(problem.goal.terms, problem.goal.rewarded_errors)
    if isinstance(problem.goal, Custom) and not choice.curve.is_complete:
        yield wording.own_goal_on_outline()


def _on_certainty(choice: "Choice") -> Iterator[Note]:
    plain = [str(each) for each in choice.limits if not as_floor(each)]
    if choice.confidence and plain:
        yield wording.limits_without_confidence(plain)
    if not (choice.confidence or choice.in_sample) and len(plain) < len(choice.limits):
        yield wording.floors_without_confidence()
    for floor, supported in choice.supported_floors.items():
        yield wording.supported_floor(str(floor), floor.bound, supported)
    followed = choice.curve.followed
    if followed and (trend := censoring_trend(followed)):
        yield censoring_differs(trend > 0)
    if choice.criterion and choice.curve.tally.weighted and not (followed and followed.sampling_weights is None):
        yield wording.weights_are_approximate()
    if choice.criterion and choice.expected is None:
        yield wording.too_few_to_hold_out()
    if choice.auc_method == "delong" and choice.auc.method.name != methods.DELONG_WALD.name:
        yield wording.no_delong_variance()


def _on_capacity(choice: "Choice") -> Iterator[Note]:
    if choice.other_capacities and choice.other_capacities[-1].choice.cutoff == choice.cutoff:
        yield wording.idle_capacity()
    for limit in choice.limits:
        if limit.metric.name == "flagged" and 0 < limit.bound < 1 and not choice.curve.tally.weighted:
            yield wording.count_for_a_share(str(limit))


def _on_segments(choice: "Choice") -> Iterator[Note]:
    """The segments that are 10 points or more below the whole, and below it beyond doubt."""
    segments = choice.by
    for metric in ("sensitivity", "specificity") if segments else ():
        whole, worse = getattr(choice.here.counts_for(metric), metric), []
        for each in segments:
            # Among many segments, some would fall below their 95% interval by chance alone.
            own = each.interval_for(metric, level=1 - 0.05 / len(segments))
            if own and own.value <= whole - FAR_WORSE and own.high < whole:
                right, wrong = successes_and_failures(metric, each.counts_for(metric))
                worse.append((each.name, right, right + wrong))
        if worse:
            yield wording.served_far_worse(metric, whole, worse)
    unmet = [each.name for each in segments if each.auc and not each.own]
    if unmet and choice.in_sample:
        yield wording.no_own_best(unmet)


def _on_test_rows(choice: "Choice") -> Iterator[Note]:
    test, curve = choice.test, choice.curve
    if test is None:
        return
    is_as_large = (test.positives, test.negatives) == (curve.positives, curve.negatives)
    if is_as_large and math.isclose(test.auc, choice.fit.in_sample_auc if choice.fit else curve.auc):
        yield wording.tested_on_the_same_rows()
    if choice.on_test:
        yield from _on_a_shortfall(choice.best_estimate.confusion, choice.intervals, choice.on_test.intervals)
    known = {each.name for each in choice.own_segments}
    if known and isinstance(choice.test_rows, LoadedRows):
        parts = choice.test_rows.by_segment().items()
        if new := {
            name: rows.sample.subject.rows for name, rows in parts if level_key(name) not in map(level_key, known)
        }:
            yield wording.unseen_segments(list(new), sum(new.values()))
    yield from (wording.about("Test rows", note) for note in test.notes if note != censoring_assumed())


def _on_a_shortfall(expected: Confusion, own: Mapping[str, Interval], tested: Mapping[str, Interval]) -> Iterator[Note]:
    """A note if the test rows' sensitivity or specificity is well below what was expected, and beyond chance."""
    for metric in (name for name in ("sensitivity", "specificity") if name in own and name in tested):
        hoped, found = getattr(expected, metric), tested[metric]
        by_chance = math.hypot(max(hoped - own[metric].low, 0), found.high - found.value)
        if hoped - found.value > max(SURELY * by_chance, FAR_WORSE / 2):
            yield wording.worse_on_the_test_rows(metric, percent(found.value), percent(hoped))


def _on_the_last_period(choice: "Choice") -> Iterator[Note]:
    for last in choice.backtest.trials[-1:] if choice.backtest else ():
        for metric in ("sensitivity", "specificity"):
            found, expected = last.intervals.get(metric), getattr(last.expected, metric)
            if found and found.high < expected and found.value <= expected - FAR_WORSE / 2:
                yield wording.worse_of_late(last.period, metric, found.value, expected)
