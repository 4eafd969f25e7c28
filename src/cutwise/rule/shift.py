"""How far the scores and the features have moved since a rule was made."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cutwise.core.curve import Curve
from cutwise.core.metrics import Confusion
from cutwise.core.wording.note import Note
from cutwise.core.wording.rules import amount_moved
from cutwise.rule.format import RuleFile, Scores
from cutwise.rule.observing import Observed
from cutwise.rule.policies import FLAG, ExpectedGain
from cutwise.scoring.backend import Backend, Values
from cutwise.scoring.effects import Category, Effect, measurements
from cutwise.scoring.scorers import Card

FEWEST_AMOUNTS = 100


@dataclass(frozen=True)
class Shift:
    """Figures when the rule was made and now. A population stability index over 0.25 is a large shift."""

    flag_rate_then: float
    flag_rate_now: float
    median_then: float
    median_now: float
    stability_index: float
    prevalence_then: float | None
    prevalence_now: float | None
    precision_then: float | None
    precision_now: float | None


@dataclass(frozen=True)
class Move:
    """How much more a feature adds to the `log_odds`, on average. A number has its mean `then` and `now`."""

    feature: str
    log_odds: float
    then: float | None
    now: float | None


def summarise(curve: Curve, cutoff: float | None, prevalence: float | None = None) -> Scores:
    tally = curve.outline
    deciles = np.searchsorted(tally.confusion(prevalence=prevalence).flag_rate, np.arange(1, 10) / 10)
    marks = curve.rows(tally, np.unique(deciles), prevalence)
    low, high = curve.grid()[[0, -1]].tolist()
    return Scores(
        rows=curve.subject.rows,
        flag_rate=curve.at(cutoff, prevalence=prevalence).flag_rate,
        low=low,
        high=high,
        median=curve.rows(tally, deciles[4:5]).cutoffs.item(),
        marks=tuple(marks.cutoffs.tolist()),
        flag_rates=tuple(marks.confusion.flag_rate.tolist()),
    )


def shift_of(rule: RuleFile, observed: Observed, at: Confusion | None, *, is_sampled: bool) -> Shift:
    """Rows that are `is_sampled` as the rule's own were are compared with those, and others with its population."""
    then = rule.sampled.scores if rule.sampled and is_sampled else rule.scores
    scored = observed.scored
    now = summarise(scored, None)
    rates = (then.flag_rates, scored.table(then.marks).confusion.flag_rate)
    before, after = (np.maximum(np.diff([0, *each, 1]), 0.5 / (min(then.rows, now.rows) + 1)) for each in rates)
    stability = float(((after - before) * np.log(after / before)).sum())
    prevalence = rule.sampled_prevalence if is_sampled else rule.prevalence
    prevalences = prevalence, at.positives / at.total if at else None
    flagged = observed.decided.at(FLAG) if observed.decided and at and rule.policy.reviews else at
    precisions = rule.expected.get("precision"), flagged.precision if flagged else None
    return Shift(then.flag_rate, observed.flag_rate or 0, then.median, now.median, stability, *prevalences, *precisions)


def terms_of_moves(rule: RuleFile, rows: Backend) -> dict[Any, Values]:
    """What must be summed over the rows for `moves_of`."""
    features = _followed(rule)
    values = {(each.column, "effect"): each.on(rows) for each in features}
    numeric = (each for each in rule.features if not isinstance(each, Category) and each.blank is not None)
    values |= {(each.column, "number"): measurements(each, rows) for each in numeric}
    return values | {(key, "rows"): each * 0.0 + 1.0 for key, each in values.items()}


def moved_amounts(rule: RuleFile, sums: Mapping[Any, float]) -> Iterator[Note]:
    """The columns of amounts whose mean has moved by a quarter or more."""
    for column in _priced(rule):
        then, rows = rule.profiles[column].mean, sums[(column, "number"), "rows"]
        if then and rows >= FEWEST_AMOUNTS and abs(sums[column, "number"] / rows / then - 1) >= 0.25:
            yield amount_moved(column, then, sums[column, "number"] / rows)


def _priced(rule: RuleFile) -> list[str]:
    columns = rule.policy.amounts.columns.values() if isinstance(rule.policy, ExpectedGain) else ()
    return [each.column for each in columns if each.column in rule.profiles]


def moves_of(rule: RuleFile, sums: Mapping[Any, float]) -> tuple[Move, ...]:
    """A model's features, from the one that has moved its scores most."""

    def mean(*key: str) -> float | None:
        return sums[key] / sums[key, "rows"] if sums.get((key, "rows")) else None

    moves, unit = [], rule.scorer.slope if isinstance(rule.scorer, Card) else 1
    for column in (each.column for each in _followed(rule)):
        then = rule.profiles[column]
        moves.append(
            Move(column, unit * ((mean(column, "effect") or 0) - (then.effect or 0)), then.mean, mean(column, "number"))
        )
    return tuple(sorted(moves, key=lambda move: -abs(move.log_odds)))


def _followed(rule: RuleFile) -> list[Effect]:
    profiled = (each for each in rule.scorer.features if each.column in rule.profiles)
    return [each for each in profiled if rule.profiles[each.column].effect is not None]
