"""Notes on applying and checking a rule."""

import math
from collections.abc import Sequence

from cutwise.core.text import amount, counted, listed, percent
from cutwise.core.wording.note import note
from cutwise.core.wording.options import either, option


@note
def flagged(flagged: int, rows: int) -> str:
    return f"Flagged {flagged:,} of {counted(rows, 'row')}."


@note
def reviewed(reviewed: int, rows: int, share_then: float | None) -> str:
    return f"{reviewed:,} go to review ({percent(reviewed / max(rows, 1))}, against {percent(share_then)} expected)."


@note
def total_rests_on_few_rows(kind: str, columns: Sequence[str]) -> str:
    return (
        f"A few rows with a very large {' or '.join(columns)} make up most of the total {kind}, so the total on other "
        f"rows may be quite different. If a number there stands for a missing value, name it in {option('missing')}."
    )


@note
def passed(passed: int, scored: int, share_then: float | None) -> str:
    if share_then is None:
        return f"The cut-off is reached by {counted(passed, 'row')}."
    return (
        f"The cut-off is reached by {counted(passed, 'row')} ({percent(passed / scored)}, against "
        f"{percent(share_then)} when the rule was chosen)."
    )


@note
def share_flagged(share: float, share_then: float) -> str:
    return f"That is {percent(share)}, against {percent(share_then)} when the rule was chosen."


@note
def capacity_filled(places: int) -> str:
    return f"Only the rows that rank highest fit in the capacity of {places:,}."


@note
def tie_filled(rows: int, places: int, drawn: int, tie_break: str | None, are_reviews: bool = False) -> str:
    tie = f"{rows:,} rows tie for the last {counted(places, 'review' if are_reviews else 'place')}"
    draw = "a fixed draw that ignores the rows' order"
    if tie_break is None:
        return f"{tie}, filled by {draw}. To decide by a column, give {option('tie_break')}."
    rest = f", and {drawn:,} of them by {draw}" if drawn else ""
    return f"{tie}, filled by the highest {tie_break}{rest}."


@note
def totals(places: Sequence[str]) -> str:
    where = " and ".join(places) if len(places) < 4 else f"{places[0]} and {len(places) - 1} later places"
    return f"The row of totals at {where} has no decision, as it adds up other rows."


@note
def footer(places: Sequence[str]) -> str:
    return f"The footer at {' and '.join(places)} has no decision, as it holds nothing that the rule reads."


@note
def gaps_in(column: str, blank: int, unlisted: int, examples: Sequence[object]) -> str:
    parts = [f"{blank:,} blank"] if blank else []
    if unlisted:
        parts.append(f"{unlisted:,} rare or unseen")
    if examples:
        parts.append(f"such as {listed(examples[:1])}")
    return f"{column} ({', '.join(parts)})"


@note
def more_gaps(columns: int) -> str:
    return f"and {counted(columns, 'more column')}, which {either(python='count.gaps', command='--verbose')} lists"


@note
def undecided(rows: int, gaps: Sequence[str]) -> str:
    where = f" See {'; '.join(gaps)}." if gaps else ""
    return f"{counted(rows, 'row')} could not be scored, and the decision there is empty.{where}"


@note
def decided_all_the_same(gaps: Sequence[str]) -> str:
    return f"Rows with a blank or an unknown value were decided too: {'; '.join(gaps)}."


@note
def strays(rows: int, low: float, high: float) -> str:
    return (
        f"In {counted(rows, 'row')}, the score is far outside the range that the rule was made on, {low:g} to "
        f"{high:g}. Look for a code that stands for a missing value, or for a change of scale."
    )


@note
def scores_renamed(usual: str, name: str) -> str:
    return f"The table's own column {usual!r} is kept, and the model's probabilities are in {name!r}."


@note
def mostly_blank(column: str, blank: int, rows: int) -> str:
    return (
        f"{column!r} has no usable value in {blank:,} of {rows:,} rows, and was never blank when the rule was chosen."
    )


@note
def other_size(column: str, then: float, now: float) -> str:
    return f"{column!r} averages {amount(now)}, against {amount(then)} when the rule was chosen. Check its unit."


@note
def mostly_unseen(column: str, unlisted: int, rows: int, examples: Sequence[object]) -> str:
    where = f"in {unlisted:,} of {rows:,} rows"
    return f"{column!r} has values that the rule does not know {where}, such as {listed(examples)}."


@note
def other_scale(column: str, unusual: int, rows: int, low: float, high: float) -> str:
    return (
        f"{column!r} seems to have another scale or sign than when the rule was chosen: {unusual:,} of {rows:,} rows "
        f"are far larger or smaller than any earlier value, or of the other sign. Expected: {low:g} to {high:g}."
    )


@note
def unscored_are_unflagged(rows: int) -> str:
    return f"{counted(rows, 'row')} could not be scored, and any with a label counts as not flagged."


@note
def weights_missing(column: str) -> str:
    return f"The rule was chosen with the weights {column!r}. Without them, these rows count alike."


@note
def subjects_missing(column: str) -> str:
    return f"The rule was chosen on subjects by {column!r}. Without that column, these rows count as independent."


@note
def uneven_labels(flagged: float, reviewed: float, unflagged: float) -> str:
    grey = "" if math.isnan(reviewed) else f", {percent(reviewed)} of the reviewed"
    return (
        f"Labels are in for {percent(flagged)} of the flagged rows{grey} and {percent(unflagged)} of the others. Each "
        "range allows for any outcome of the unlabelled rows. The figures for this file assume that an unlabelled "
        "row is like the labelled rows with the same decision."
    )


@note
def compared_population(prevalence: float, sampled: float, is_sampled: bool) -> str:
    made = f"The rule is for a prevalence of {percent(prevalence)}, and was made on rows with {percent(sampled)}."
    if is_sampled:
        return f"{made} This file seems to be sampled alike, so precision and money are restated."
    return f"{made} This file seems to come from the population with {percent(prevalence)}."


@note
def without_a_period(rows: int) -> str:
    return f"{counted(rows, 'row')} without a period are in the figures for all rows, but in no period's figures."


@note
def in_the_last_period(change: str) -> str:
    return f"In the last period: {change}"


@note
def changed_meaning(column: str) -> str:
    return (
        f"{column!r} has plainly changed its meaning since the rule was chosen. The rule's check says how. "
        f"Mend the table, or insist with {option('force', True)}."
    )


@note
def amount_moved(column: str, then: float, now: float) -> str:
    return f"The amount {column!r} averages {amount(now)}, against {amount(then)} when the rule was chosen."


@note
def judged_by_one_set_of_amounts(amounts: str) -> str:
    return (
        f"The rules were not chosen for the same amounts, so all are judged by the last that were given: {amounts}. "
        f"To judge by others, give {either(python='amounts=', command='--cost or --value')}."
    )


@note
def reviews_count_as_right(is_free: bool) -> str:
    free = " These amounts have no cost for a review, so reviews count as free." if is_free else ""
    return f"A row that goes to review counts as decided rightly.{free}"


@note
def reviews_filled(places: int, others: int, flagged: int) -> str:
    decided = f'{flagged:,} of them get "yes" and the rest "no"' if flagged else 'they get "no"'
    return f"The review capacity of {places:,} leaves {counted(others, 'row')} without a review, and {decided}."


@note
def held_out(acted: int, held: int, drawn_by: Sequence[str], rate: float | None, effect: float | None) -> str:
    said = (
        f'Act on the {acted:,} with "act" = 1, and leave the {held:,} with "held_out" = 1 alone as a control group. '
        f"Chance picked those rows, by {' and '.join(drawn_by) or 'row, as no column identifies the rows'}, so their "
        "share is only roughly the one that you asked for."
    )
    if effect is None:
        return f"{said} These are too few to measure an effect."
    return (
        f"{said} If about {percent(rate, 0)} of such rows are positive, these groups can detect an effect only if the "
        f"action changes that share by about {100 * effect:.2g} points or more. To detect a smaller effect, hold back "
        "more rows or check several lists together."
    )


@note
def untouched_rows_only(acted: int) -> str:
    return (
        f"An action may have changed the outcomes of {counted(acted, 'row')}, so the rule's figures leave those out. "
        "The rows that were held back are weighted to stand for them."
    )
