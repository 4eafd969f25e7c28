"""Notes on a choice of cut-off, and on a comparison."""

from collections.abc import Sequence

from cutwise.core.text import amount, counted, exactly, listed, percent
from cutwise.core.wording.note import note
from cutwise.core.wording.options import option


@note
def outside_the_scores(low: float, high: float) -> str:
    return f"The cut-off lies outside the scores, which run from {low:g} to {high:g}."


@note
def trivial_goal(flagging: Sequence[str]) -> str:
    return (
        f"No cut-off meets this goal better than flagging {' or '.join(flagging)}, which needs no scores. "
        f"Add a limit ({option('at_least')}, {option('at_most')}), or choose a goal that weighs both kinds of error."
    )


@note
def tied_cutoffs(count: int, first: Sequence[float | None]) -> str:
    listing = [*map(exactly, first), *(["..."] if count > len(first) else [])]
    return f"{count:,} cut-offs tie ({', '.join(listing)}); the chosen one raises the fewest false alarms."


@note
def rewarded_errors(amounts: str, errors: str) -> str:
    return f"With {amounts}, {errors} does better than a right decision. Check the signs: a loss is a negative value."


@note
def own_goal_on_outline() -> str:
    return "The table is too large to try your own goal function at every score, so its optimum is approximate."


@note
def limits_without_confidence(limits: Sequence[str]) -> str:
    return f"The confidence does not apply to {' and '.join(limits)}. This file meets it, but new data may not."


@note
def supported_floor(floor: str, asked: float, supported: float) -> str:
    found = f"This file meets {floor}. With 95% confidence, the true figure is at least {percent(supported)}."
    if supported >= asked:
        return found
    return f"{found} To guarantee the minimum on new data, add {option('confidence', 0.95)}."


@note
def weights_are_approximate() -> str:
    return "With sampling weights, the intervals and any guaranteed minimum are approximate."


@note
def too_few_to_hold_out() -> str:
    return "There are too few rows to hold any out, so there is no estimate for new data."


@note
def no_delong_variance() -> str:
    return "DeLong's variance is zero or undefined for these rows, so the AUC's interval uses Newcombe's method."


@note
def another_prevalence(population: str, tp: float, fp: float, fn: float, tn: float, has_model: bool) -> str:
    figures = "The probabilities, counts" if has_model else "The counts"
    return (
        f"{figures}, costs, limits and shares are for {population}. In this file itself, the rule finds {amount(tp)} "
        f"of the {amount(tp + fn)} positives, and wrongly flags {amount(fp)} of the {amount(fp + tn)} negatives."
    )


@note
def idle_capacity() -> str:
    return "The limit on the rows flagged makes no difference: flagging more would not serve the goal."


@note
def count_for_a_share(limit: str) -> str:
    return (
        f"In {limit}, flagged is a number of rows. To limit their share, give {option('at_most', {'flag_rate': 0.1})}."
    )


@note
def served_far_worse(metric: str, overall: float, segments: Sequence[tuple[str, float, float]]) -> str:
    each = (f"{name} ({amount(right)} of {amount(rows)}, {percent(right / rows)})" for name, right, rows in segments)
    return f"The {metric} is {percent(overall)} overall, but far lower in some segments: {'; '.join(each)}."


@note
def no_own_best(segments: Sequence[str]) -> str:
    return f"Within {listed(segments)} alone, no cut-off meets the limits, so that segment has no optimal cut-off."


@note
def tested_on_the_same_rows() -> str:
    return "The test rows seem to be those that the cut-off was chosen on. If so, they are no test of it."


@note
def about(part: str, remark: str) -> str:
    return f"{part}: {remark}"


@note
def groups_of_one_class(groups: Sequence[str]) -> str:
    return f"Only one class, and so no AUC, in {', '.join(groups)}."


@note
def no_test(first: str, second: str) -> str:
    return f"{first} and {second}: DeLong's variance is zero or undefined, so there is no test."


@note
def missing_amounts(column: str, rows: int, median: float) -> str:
    return f"The amount {column} is blank or not a number in {counted(rows, 'row')}. Its median, {median:g}, is used."


@note
def one_cutoff_does() -> str:
    return "One cut-off meets both minimums, so no grey zone is needed."


@note
def no_review_pays() -> str:
    return "With these amounts and limits, no review is worth its cost, so the rule has no grey zone."


@note
def floors_without_confidence() -> str:
    return (
        "Each minimum is only just met in this file, so new data will miss it about half of the time. To guarantee the "
        f"minimums, add {option('confidence', 0.95)}."
    )


@note
def labels_without_a_cutoff(labels: Sequence[str]) -> str:
    return f"No cut-off is offered for {counted(len(labels), 'label')}, where the rule flags nobody: {listed(labels)}."


@note
def unscored_are_missed(sensitivity: float) -> str:
    return (
        "The rule cannot flag a row that has no score. With those rows included, the rule finds "
        f"{percent(sensitivity)} of the positives. A check includes those rows too, as does any minimum or maximum."
    )


@note
def paired_by_order(pairs: Sequence[str]) -> str:
    return f"The names do not show which score belongs to which label, so they are paired in order: {listed(pairs, 4)}."


@note
def worse_of_late(period: str, metric: str, found: float, expected: float) -> str:
    return (
        f"In the last period, {period}, the {metric} was {percent(found)} where {percent(expected)} was expected. The "
        "figures for new data assume that the future is like all the past periods. Choose again on recent rows only."
    )


@note
def paired_by_subject(column: str) -> str:
    return (
        f"The groups share subjects by {column}, so the test is paired. If the rows are independent, give "
        f"{option('cluster', 'none')}."
    )


@note
def worse_on_the_test_rows(metric: str, found: str, expected: str) -> str:
    return (
        f"The rule does clearly worse on the test rows than expected: its {metric} is {found} there, against "
        f"{expected}. Find out how the two files differ before you use the rule."
    )


@note
def one_cutoff_is_better(richer: str, own: str, single: str) -> str:
    return (
        f"The rule is one cut-off, because {richer} does clearly worse: on new rows it is expected to give {own}, "
        f"against {single} with one cut-off."
    )


@note
def only_one_cutoff_meets_the_limits(richer: str) -> str:
    return f"The rule is one cut-off, because no rule with {richer} meets the limits."


@note
def unseen_segments(segments: Sequence[str], rows: int) -> str:
    return f"The rule has not seen {listed(segments)}, and so treats {counted(rows, 'test row')} as an average segment."
