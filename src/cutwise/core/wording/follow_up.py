"""Notes on outcomes that take time."""

from cutwise.core.text import counted, exactly
from cutwise.core.wording.note import note


@note
def followed_up(events: int, reached: int, unknown: int, horizon: float) -> str:
    return (
        f"By the horizon of {exactly(horizon)}, {counted(events, 'row')} had the event, {reached:,} reached the "
        f"horizon without it, and {unknown:,} {'is' if unknown == 1 else 'are'} unknown because follow-up ended sooner."
    )


@note
def censoring_assumed() -> str:
    return (
        "The known rows are weighted to stand for the unknown (censored) rows, so the counts of positives and "
        "negatives are estimates. That assumes that censoring is unrelated to the risk. A competing event, such as "
        "death from another cause, counts as censoring."
    )


@note
def censoring_differs(more_often_if_flagged: bool) -> str:
    return (
        f"Follow-up ends early clearly more often in rows with {'high' if more_often_if_flagged else 'low'} risk "
        "scores, so the figures may be biased. Use a shorter horizon, or rows that started at about the same time."
    )


@note
def another_horizon(then: float | None, now: float) -> str:
    chosen = "without a horizon" if then is None else f"for a horizon of {exactly(then)}"
    return f"The rule was chosen {chosen}, and is checked at {exactly(now)}. The verdict takes the two for the same."


@note
def without_a_time(rows: int) -> str:
    return f"With no follow-up time, the outcome of {counted(rows, 'row')} is unknown. Such a row counts as unlabelled."
