"""A way of choosing, tried over time: choose on the past, and judge on the next period."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.goals import Goal
from cutwise.core.metrics import Confusion
from cutwise.data.curves import curve_like
from cutwise.data.periods import Periods, periods_of
from cutwise.model.fitting import fit
from cutwise.shown import Shown
from cutwise.stats.interval import Interval
from cutwise.stats.rates import rate_intervals

if TYPE_CHECKING:
    from cutwise.study.choice import Choice

MOST_REFITS = 12


@dataclass(frozen=True)
class Trial:
    """The `cutoff` that was chosen on all rows before a `period`, what it was `expected` to give, and what it gave."""

    period: str
    past_rows: int
    rows: int
    cutoff: float | None
    expected: Confusion
    confusion: Confusion
    intervals: dict[str, Interval]


@dataclass(frozen=True, repr=False)
class Backtest(Shown):
    """A trial for each period after the first. Those that are `skipped` had too little past to choose on."""

    column: str
    goal: Goal | None
    refitted: bool
    trials: tuple[Trial, ...]
    skipped: tuple[str, ...]


def backtest(
    choice: "Choice", period: str, *, data: Any, progress: Callable[[str], object] = lambda stage: None
) -> Backtest:
    """Repeat a choice for each period on the rows before it, and judge it on that period.

    A fit is made anew each time, for the last 12 periods. A limit on a count is scaled to the past's share of the rows.

    Args:
        choice: From `choose`, on a curve or a fit of `data`.
        period: The column of periods or dates. Dates are grouped by month.
        data: The table.
        progress: Called with the name of each stage.
    """
    if not hasattr(choice, "again_on"):
        raise CutwiseError("A backtest repeats the choice of one cut-off. For any other rule, use its check by period.")
    periods = periods_of(data, period)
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


def _trials(choice: "Choice", periods: Periods, first: int, progress: Callable[[str], object]) -> Iterator[Trial]:
    for place in range(first, len(periods.names)):
        progress(f"Trying {periods.names[place]}")
        with suppress(CutwiseError):
            past, following = _curves(choice, periods.rows(0, place), periods.rows(place, place + 1))
            if following.subject.rows:
                yield _trial(periods.names[place], choice.again_on(past), following)


def _curves(choice: "Choice", past: Any, following: Any) -> tuple[Curve, Curve]:
    if choice.fit is None:
        return curve_like(choice.curve, past), curve_like(choice.curve, following)
    fitted = fit(past, **choice.fit.arguments).at_prevalence(choice.prevalence)
    return fitted, fitted.scored(following)


def _trial(period: str, choice: "Choice", curve: Curve) -> Trial:
    prevalence = choice.prevalence if curve.has_both_classes else None
    at, intervals = (
        curve.at(choice.cutoff, prevalence=prevalence),
        rate_intervals(curve, choice.cutoff, prevalence=prevalence),
    )
    expected = choice.expected or choice.confusion
    return Trial(period, choice.curve.subject.rows, curve.subject.rows, choice.cutoff, expected, at, intervals)
