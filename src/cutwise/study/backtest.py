"""A way of choosing, tried over time: choose on the past, and judge on the next period."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cutwise.core.errors import CutwiseError
from cutwise.core.goals import Goal
from cutwise.core.metrics import REVIEWS, Confusion
from cutwise.core.progress import Progress
from cutwise.core.sample import require_both_classes
from cutwise.data.periods import Periods, periods_of
from cutwise.rule.judging import TOLERANCE
from cutwise.rule.outcome import Outcome
from cutwise.shown import Shown
from cutwise.stats.floors import as_floor
from cutwise.stats.interval import Interval, z_for

if TYPE_CHECKING:
    from cutwise.study.choice import Choice

MOST_REFITS = 12
SURELY = 0.995
"""Many periods and several figures are looked at, so each needs this confidence."""
FAR_SHORT = 0.05


@dataclass(frozen=True)
class Trial:
    """The `cutoffs` that were chosen on all rows before a period, what was `expected` of them, and their `outcome`.

    `missed` has the limits that the period did not meet, and `shortfalls` the figures that fell short beyond chance.
    """

    past_rows: int
    cutoffs: dict[str, Any]
    expected: Outcome
    outcome: Outcome
    missed: tuple[str, ...]
    shortfalls: tuple[str, ...]

    @property
    def verdict(self) -> str:
        return "bad" if self.shortfalls else "missed" if self.missed else "fine"

    @property
    def confusion(self) -> Confusion:
        return self.outcome.confusion

    @property
    def intervals(self) -> dict[str, Interval]:
        return self.outcome.intervals

    @property
    def period(self) -> str:
        return self.outcome.name

    @property
    def rows(self) -> int:
        return self.outcome.rows

    @property
    def cutoff(self) -> float | None:
        """The cut-off of a rule that has just one."""
        return self.cutoffs.get("cutoff")


@dataclass(frozen=True, repr=False)
class Backtest(Shown):
    """A trial for each period after the first. Those that are `skipped` had too little past to choose on."""

    column: str
    goal: Goal | None
    refitted: bool
    trials: tuple[Trial, ...]
    skipped: tuple[str, ...]


def backtest(choice: "Choice", period: str, *, data: Any = None, progress: Progress = lambda stage: None) -> Backtest:
    """Repeat a choice for each period on the rows before it, and judge it on that period.

    A fit is made anew each time, for the last 12 periods. A limit on a count is scaled to the past's share of the rows.

    Args:
        choice: From `choose`, on a curve or a fit of `data`.
        period: The column of periods or dates. Dates are grouped by month.
        data: The table, unless the choice is of a fit or `choose` was given it.
        progress: Called with the name of each stage.
    """
    if not hasattr(choice, "again_on"):
        raise CutwiseError("A backtest repeats one choice. For many labels, pass each of choices.choices.")
    periods = periods_of(choice.rows.origin.table if data is None else data, period)
    if choice.fit and periods.column in choice.fit.model.inputs:
        raise CutwiseError(
            f"{periods.column!r} is a feature of the model, but its values will not recur. Fit without it."
        )
    first = max(len(periods.names) - MOST_REFITS, 1) if choice.fit else 1
    trials = tuple(_trials(choice, periods, first, progress))
    if not trials:
        raise CutwiseError(
            f"No period of {periods.column!r} has enough rows before it to choose on, and labels of its own."
        )
    tried = {each.period for each in trials}
    skipped = tuple(name for name in periods.names[first:] if name not in tried)
    return Backtest(periods.column, choice.goal, choice.fit is not None, trials, skipped)


def _trials(choice: "Choice", periods: Periods, first: int, progress: Progress) -> Iterator[Trial]:
    for place in range(first, len(periods.names)):
        progress(f"Trying {periods.names[place]}")
        with suppress(CutwiseError):
            past = choice.rows.origin.anew(periods.rows(0, place))
            require_both_classes(past.curve.subject, past.curve.positives, past.curve.negatives)
            chosen = choice.again_on(past)
            following = chosen.rows.like(periods.rows(place, place + 1))
            if following.curve.subject.rows:
                outcome = chosen.outcome_on(following, periods.names[place])
                expected = chosen.best_estimate
                missed, shortfalls = _missed(choice, outcome), _shortfalls(choice, expected, outcome)
                yield Trial(
                    past.curve.subject.rows, chosen.cutoffs, expected, outcome, tuple(missed), tuple(shortfalls)
                )


def _missed(choice: "Choice", outcome: Outcome) -> Iterator[str]:
    """A limit on a count is for all the rows, and so says nothing of one period."""
    for limit in (each for each in choice.limits if each.metric.scale != "count"):
        figure = limit.metric(outcome.reviewed if limit.metric.name in REVIEWS else outcome.counts_for(limit.metric))
        if figure is not None and (figure < limit.bound if limit.is_floor else figure > limit.bound):
            yield str(limit)


def _shortfalls(choice: "Choice", expected: Outcome, outcome: Outcome) -> Iterator[str]:
    """The figures that are surely under their minimum, or well short of what was expected, and beyond chance."""
    minimums = {floor.metric.name: floor.bound for floor in filter(None, map(as_floor, choice.limits))}
    for name in dict.fromkeys(["sensitivity", "specificity", *minimums]):
        found, hoped = outcome.interval_for(name, SURELY), getattr(expected.counts_for(name), name) or 0
        if found and (found.high < minimums.get(name, 0) or (found.high < hoped and found.value <= hoped - FAR_SHORT)):
            yield name
    if (money := outcome.money_interval) and outcome.amounts and expected.money is not None:
        hoped = expected.money * outcome.total / expected.total
        reach = (money.high - money.value) * z_for(SURELY) / z_for(0.95)
        if outcome.amounts.sign * (hoped - money.value) > max(reach, TOLERANCE * abs(hoped)):
            yield outcome.amounts.kind
