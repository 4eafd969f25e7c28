"""Rows of which some were acted on and others held back at random: what the action did, and how the rule can be judged.

The action changes outcomes, so the rule is judged on the rows that were left alone. Each held-back row then stands for
itself and for its share of the rows like it that were acted on.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cutwise.core.added import HELD_OUT
from cutwise.core.arrays import Bools, Floats, Ints
from cutwise.core.columns import Columns, Subset, has_column
from cutwise.core.errors import CutwiseError
from cutwise.core.sample import Roles, Sample
from cutwise.core.sampling import take_sample
from cutwise.core.treatment import Draw, Groups, treatment_columns
from cutwise.core.widths import Width
from cutwise.core.wording import methods
from cutwise.core.wording.options import option
from cutwise.core.wording.rules import untouched_rows_only
from cutwise.core.wording.uplift import in_neither_group
from cutwise.data.curves import collected
from cutwise.data.frames import names_of
from cutwise.data.periods import periods_of
from cutwise.data.signs import CLEAR_Z
from cutwise.rule.deciding import flags_of
from cutwise.rule.format import RuleFile
from cutwise.scoring.backend import InMemory
from cutwise.stats.differences import recovered
from cutwise.stats.interval import Interval, wilson, z_for

WEIGHT = "cutwise: weight"


@dataclass(frozen=True)
class Campaign:
    """What an action did among the `treated` rows, by comparison with the `controls`.

    Attributes:
        unlabelled: The rows of the two groups that have no outcome yet, and are left out.
        rate_treated: The share of positives among the treated, and `rate_controls` that among rows like them.
        effect: The first less the second, with a 95% interval.
        outcomes: The change in the number of positives. It is negative where the action prevented them.
        money: What that change is worth at `outcome_value` each, with `action_value` for each row that was treated.
        seems_random: Whether the groups are alike in all that the rule reads. If not, the effect cannot be trusted.
    """

    treated: int
    controls: int
    unlabelled: int
    rate_treated: float
    rate_controls: float
    effect: Interval
    outcomes: Interval
    money: Interval | None
    outcome_value: float | None
    action_value: float | None
    seems_random: bool


@dataclass(frozen=True, eq=False)
class _Weighted(Subset):
    """Some rows, with one more column that has their `weights`."""

    weights: Floats = field(kw_only=True)

    @property
    def names(self) -> Sequence[str]:
        return [*self.whole.names, WEIGHT]

    def find(self, name: str) -> str:
        return name if name == WEIGHT else super().find(name)

    def numbers(self, name: str, *, lenient: bool = False) -> Floats:
        return self.weights if name == WEIGHT else super().numbers(name, lenient=lenient)

    def scores(self, name: str) -> tuple[Floats, Width]:
        return (self.weights, "float64") if name == WEIGHT else super().scores(name)


def untouched_rows(
    rule: RuleFile,
    source: Any,
    roles: Roles,
    treated: str | None,
    period: str | None,
    values: Mapping[str, float] | None,
) -> tuple[Any, Roles, Campaign | None]:
    """The rows on which to judge a rule, how to take them, and what the action did. A lazy frame is loaded for this."""
    if not has_column(names_of(source), roles.label):
        return source, roles, None
    table = collected(source, names_of(source))
    is_a_list = HELD_OUT in treatment_columns(treated, table.names)
    experiment = (
        Experiment.of_holdout(table) if is_a_list or treated is None else Experiment.of_own_draw(rule, table, treated)
    )
    if experiment is None:
        return source, roles, None
    experiment = experiment.by_period(period) if period else experiment
    return (
        experiment.untouched(roles.counts, roles.weights),
        replace(roles, weights=WEIGHT),
        experiment.campaign(rule, roles, values),
    )


@dataclass(frozen=True, eq=False)
class Experiment(Draw):
    """A draw on which a rule is judged, and the action measured."""

    @classmethod
    def of_own_draw(cls, rule: RuleFile, table: Columns, treated: str) -> "Experiment":
        """From the user's column, as in "called" or "group=mail"."""
        groups = Groups.of(table, treated)
        if not (in_either := groups.is_treated | groups.is_control).all():
            table = Subset(table, np.flatnonzero(in_either), (*table.notes, in_neither_group(int(np.sum(~in_either)))))
            groups = Groups.of(table, treated)
        is_treated = groups.is_treated
        if not is_treated.any():
            raise CutwiseError(f"No row is treated by {treated!r}. Check the column and its value.")
        strata = (2 * flags_of(rule, table)).astype(np.int64)
        if not _all_have_controls(is_treated, strata):
            raise CutwiseError(
                f"By {treated!r}, all the rows with one of the rule's decisions were treated, so none shows what would "
                "have happened without the action. Next time hold some back: apply the rule with "
                f"{option('holdout', 0.1)}."
            )
        return cls(table, is_treated, strata)

    def by_period(self, period: str) -> "Experiment":
        """The same with strata for each period too, since the share held back and the outcomes may differ by period."""
        periods, strata = periods_of(self.table, period), self.strata.copy()
        for place in range(len(periods.names)):
            strata[periods.rows(place, place + 1).rows] += 3 * (place + 1)
        return replace(self, strata=strata) if _all_have_controls(self.treated, strata) else self

    def untouched(self, counts: str | None, weights: str | None) -> Columns:
        """The rows that were not treated, with a column of weights that makes them stand for all the rows."""
        own = self.table.numbers(weights) if weights else np.ones(len(self.table))
        copies = np.nan_to_num(self.table.numbers(counts)) if counts else np.ones(len(self.table))
        rows, scales = np.flatnonzero(~self.treated), self.scales(np.nan_to_num(own * copies))
        notes = (*self.table.notes, untouched_rows_only(int(copies @ self.treated)))
        return _Weighted(self.table, rows, notes, weights=(own * scales)[rows])

    def campaign(self, rule: RuleFile, roles: Roles, values: Mapping[str, float] | None) -> Campaign | None:
        """None if either group has no labels yet."""
        sample = take_sample(self.table, roles, np.nan_to_num(rule.scorer.measure(InMemory(self.table))))
        kept = sample.places_among(len(self.table))
        treated, strata, masses = self.treated[kept], self.strata[kept], sample.masses
        of_treated, of_controls = (np.bincount(strata, masses * each)[strata] for each in (treated, ~treated))
        is_compared = (of_treated > 0) & (of_controls > 0)
        if not is_compared.any():
            return None
        own = masses * (treated & is_compared)
        others = masses * (~treated & is_compared) * of_treated / np.where(is_compared, of_controls, 1)
        of_own, of_others = _rate(sample, own), _rate(sample, others)
        effect, size = recovered(of_own, of_others), float(own.sum())
        rows = InMemory(Subset(self.table, kept))
        outcome, action = _values(rule, values, rows, own, (own + others) * sample.is_positive)
        inputs = [sample.scores, *(each.on(rows) for each in rule.features)]
        # The rule's amounts are taken for those of preventing positives, which this action plainly does not do.
        outcome, action = (None, None) if values is None and not rule.action and effect.low > 0 else (outcome, action)
        copies = np.ones(len(own), np.int64) if sample.counts is None else sample.counts
        is_unlabelled = np.isin(self.strata, self.strata[self.treated]) & np.isin(
            np.arange(len(self.table)), kept, invert=True
        )
        return Campaign(
            treated=int(copies @ (own > 0)),
            controls=int(copies @ (others > 0)),
            unlabelled=int(is_unlabelled.sum()),
            rate_treated=of_own.value,
            rate_controls=of_others.value,
            effect=effect,
            outcomes=_scaled(effect, size),
            money=None if outcome is None or action is None else _scaled(effect, size * outcome, size * action),
            outcome_value=outcome,
            action_value=action,
            seems_random=all(_are_alike(each, sample, own, others) for each in inputs),
        )


def _all_have_controls(treated: Bools, strata: Ints) -> bool:
    return bool(np.isin(strata[treated], strata[~treated]).all())


def _rate(sample: Sample, masses: Floats) -> Interval:
    """The share of positives among rows of these masses, with Wilson's bounds on its effective number of rows."""
    total = masses.sum()
    rate = float(masses @ sample.is_positive / total)
    size = total**2 / np.sum(masses**2 / sample.copies)
    if sample.subjects is not None and 0 < rate < 1:
        variance = sample.variance_of_sum(masses * (sample.is_positive - rate) / total)
        size = min(size, rate * (1 - rate) / max(variance, 1e-300))
    low, high = wilson(rate, size, z_for(0.95))
    return Interval(rate, float(low), float(high), methods.WILSON)


def _are_alike(values: Floats, sample: Sample, first: Floats, second: Floats) -> bool:
    """Whether the mean rank of some values is the same in two groups with these masses, but for chance."""
    ranks = np.unique(values, return_inverse=True)[1]
    means = [np.average(ranks, weights=each) for each in (first, second)]
    influence = first / first.sum() * (ranks - means[0]) - second / second.sum() * (ranks - means[1])
    return bool(abs(means[0] - means[1]) <= CLEAR_Z * math.sqrt(sample.variance_of_sum(influence)))


def _values(
    rule: RuleFile, given: Mapping[str, float] | None, rows: InMemory, treated: Floats, positives: Floats
) -> tuple[float | None, float | None]:
    """What one more positive and one action are worth: as the user says, or else by the rule's amounts.

    By those, an action costs what a false alarm does, and a positive that it prevents is worth that and a find's gain.
    """
    if given is not None:
        if set(given) != {"outcome", "action"}:
            raise CutwiseError(f"Give both values, as in {option('value', {'outcome': -234, 'action': -60})}.")
        return given["outcome"], given["action"]
    if rule.action:
        outcome, action = (each + np.zeros(len(treated)) for each in rule.action.on(rows))
    elif rule.pricing:
        gain, loss, _ = (each + np.zeros(len(treated)) for each in rule.pricing.stakes(rows))
        outcome, action = -gain - loss, -loss
    else:
        return None, None
    of_outcomes = np.average(outcome, weights=positives if positives.any() else treated)
    return float(of_outcomes), float(np.average(action, weights=treated))


def _scaled(interval: Interval, times: float, plus: float = 0) -> Interval:
    low, high = sorted(each * times + plus for each in (interval.low, interval.high))
    return Interval(interval.value * times + plus, low, high, interval.method)
