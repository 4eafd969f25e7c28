"""Notes on the rows and the scores behind a curve."""

from collections.abc import Mapping, Sequence

from cutwise.core.text import counted, exactly, listed
from cutwise.core.wording.note import note
from cutwise.core.wording.options import option


@note
def rows_left_out(positives: int, negatives: int, unlabelled: int) -> str:
    return (
        f"{counted(positives + negatives + unlabelled, 'row')} left out for a missing value: {positives:,} positive, "
        f"{negatives:,} negative, {unlabelled:,} without a label."
    )


@note
def constant_score() -> str:
    return "Every row has the same score, so no cut-off can tell the classes apart."


@note
def two_scores() -> str:
    return (
        "The scores take only two values. If they are hard predictions, pass the probabilities behind "
        "them instead: on two values the AUC is just the balanced accuracy."
    )


@note
def below_chance(advice: str) -> str:
    return f"The AUC is under 0.5. {advice}"


def other_direction(lower_is_positive: bool) -> str:
    """The advice for a score that ranks the classes the wrong way round."""
    end, change = ("high", "leave out") if lower_is_positive else ("low", "pass")
    return f"If {end} scores mean positive, {change} {option('lower_is_positive', True)}. Check the positive label too."


@note
def rows_in_engine() -> str:
    return (
        "The rows were summarised without loading them all. The AUC, the counts and the optimal cut-offs are exact. "
        "These are approximate: average precision, partial areas, calibration, smoothing, the intervals of the AUC and "
        "the cut-off, and the figures for new data."
    )


@note
def clustered(column: str, rows: int, subjects: int) -> str:
    return (
        f"The {rows:,} rows belong to {counted(subjects, 'subject')} by {column}. Each subject's rows are kept "
        f"together, and intervals and tests allow for that. If the rows are independent, give "
        f"{option('cluster', 'none')}."
    )


@note
def placeholder_subjects(column: str, values: Sequence[object]) -> str:
    return (
        f"In {column}, {listed(values)} has far more rows than any subject, so it is taken for a placeholder. Each of "
        "those rows counts as a separate subject."
    )


@note
def numbers_start_again(centre: str, column: str) -> str:
    return (
        f"The values of {column} seem to start again in each {centre}, so different subjects share a value. To keep "
        f"those subjects apart, give {option('cluster', [centre, column])}."
    )


@note
def errors_as_blanks(column: str, errors: Mapping[str, int]) -> str:
    found = counted(sum(errors.values()), "spreadsheet error")
    return f"{column} has {found} ({', '.join(sorted(errors))}). An error counts as a blank."


@note
def score_may_be_a_code(column: str, codes: Sequence[float]) -> str:
    return (
        f"{column} is often {' or '.join(map(exactly, codes))}, far outside its other values. If that stands for a "
        f"missing score, give {option('missing', list(codes))}."
    )


@note
def beyond_a_limit(column: str, rows: int, limit: str, is_lowest: bool) -> str:
    end = "lowest" if is_lowest else "highest"
    return f"{column} is {limit} in {counted(rows, 'row')}. Those rank as tied at the {end} end."


@note
def ranked_words(column: str, levels: Sequence[str]) -> str:
    return f"As numbers, {column} is {', '.join(f'{rank} for {level}' for rank, level in enumerate(levels, 1))}."


@note
def runs_the_other_way(scores: Sequence[str]) -> str:
    return (
        f"The AUC is under 0.5 for {listed(scores)}. If such a score runs the other way from the rest, add it to "
        f"{option('reverse')}, or remove it if it is there already. Check the positive label too."
    )
