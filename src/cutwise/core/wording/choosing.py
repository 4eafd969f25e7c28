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
    return f"With {amounts}, {errors} does better than a right decision. Check the signs."


@note
def own_goal_on_outline() -> str:
    return "Your own goal was tried on the outline's points only, so its optimum is approximate."


@note
def limits_without_confidence(limits: Sequence[str]) -> str:
    return f"The confidence does not extend to {' and '.join(limits)}, which holds in these rows."


@note
def supported_floor(floor: str, asked: float, supported: float) -> str:
    found = f"{floor} holds in these rows; with 95% confidence they support a lower bound of {percent(supported)}."
    if supported >= asked:
        return found
    return f"{found} Add {option('confidence', 0.95)} to make the floor hold beyond them."


@note
def weights_are_approximate() -> str:
    return "With weights, intervals and confidence are approximate: they rest on effective numbers of rows."


@note
def too_few_to_hold_out() -> str:
    return "There are too few rows to hold any out, so there is no estimate for new data."


@note
def no_delong_variance() -> str:
    return "DeLong's variance is zero or undefined here, so the AUC's interval is Newcombe's."


@note
def another_prevalence(population: str, tp: float, fp: float, fn: float, tn: float, has_model: bool) -> str:
    figures = "The probabilities, counts" if has_model else "The counts"
    return (
        f"{figures}, costs, limits and shares are for {population}. In the rows as they are, it finds {amount(tp)} of "
        f"{amount(tp + fn)}, and flags {amount(fp)} of the other {amount(fp + tn)}."
    )


@note
def idle_capacity() -> str:
    return "The limit on the rows flagged makes no difference: flagging more would not serve the goal."


@note
def count_for_a_share(limit: str) -> str:
    return f"In {limit}, flagged is a number of rows. For a share of them, limit flag_rate."


@note
def served_far_worse(metric: str, overall: float, segments: Sequence[tuple[str, float, float]]) -> str:
    each = (f"{name} ({amount(right)} of {amount(rows)}, {percent(right / rows)})" for name, right, rows in segments)
    return f"Served far worse than the overall {metric} of {percent(overall)}: {'; '.join(each)}."


@note
def no_own_best(segments: Sequence[str]) -> str:
    return f"No cut-off meets the limits within {listed(segments)} alone, so there is no own best for it."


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
    return (
        f"The amount {column} is missing or no number in {counted(rows, 'row')}, and counts as its median, {median:g}."
    )


@note
def one_cutoff_does() -> str:
    return "The floors overlap: one cut-off meets both, so there is no grey zone."


@note
def no_review_pays() -> str:
    return "At these amounts and limits no review pays, so one cut-off does."


@note
def floors_without_confidence() -> str:
    return (
        "Each floor is just met in these rows, and so is missed on new ones about half of the time. To make them "
        f"hold, give {option('confidence', 0.95)}."
    )


@note
def labels_without_a_cutoff(labels: Sequence[str]) -> str:
    return f"No cut-off is offered for {counted(len(labels), 'label')}, where the rule flags nobody: {listed(labels)}."


@note
def unscored_are_missed(sensitivity: float) -> str:
    return (
        "The rule cannot decide a row without a score. Counting those as not flagged, as a check does, it finds "
        f"{percent(sensitivity)} of the positives. Any minimum or maximum counts them so too."
    )


@note
def paired_by_order(pairs: Sequence[str]) -> str:
    return f"The scores' names do not say whose they are, so they are taken in order: {listed(pairs, 4)}."


@note
def worse_of_late(period: str, metric: str, found: float, expected: float) -> str:
    return (
        f"In the last period, {period}, the {metric} was {percent(found)} where {percent(expected)} was expected. The "
        "figures for new data assume that it is like all the past, so choose on recent rows."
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
