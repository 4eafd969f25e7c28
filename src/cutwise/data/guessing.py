"""What a table's columns are, where the user has not said: the label, the score and the subjects."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from cutwise.core.columns import MISSING_SPELLINGS, MOST_EXAMINED, Columns, find_column, has_column
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.labels import meaning
from cutwise.core.sample import Roles
from cutwise.core.sampling import read_labels
from cutwise.core.wording.rows import numbers_start_again
from cutwise.data import signs
from cutwise.data.frames import as_columns, names_of
from cutwise.data.subjects import MOST_COLUMNS, Clustering, SubjectSearch, named_subjects

UNNAMED = re.compile(r"\(column \d+\)|Unnamed: \d+")
"""What an index that was saved with a dataframe is called."""

_MOST_SPELLINGS = 100


def possible_labels(data: Any, positive: str | None, taken: Sequence[str | None]) -> list[str]:
    """The columns with two values, apart from those `taken`. `data` is Columns or a Polars LazyFrame."""
    columns = _preview(data)

    def fits(name: str) -> bool:
        if len(columns.parts) > 1 and len(columns.parts[0].categories(name).values) > _MOST_SPELLINGS:
            return False
        found = set(map(meaning, columns.categories(name).values[:_MOST_SPELLINGS]))
        has_positive = positive is None or meaning(positive) in found
        return has_positive and (len(found - MISSING_SPELLINGS) == 2 or len(found - {""}) == 2)

    return _fitting(columns, taken, fits)


def possible_scores(data: Any, taken: Sequence[str | None]) -> list[str]:
    """The columns of numbers, apart from those `taken`. `data` is Columns or a Polars LazyFrame."""
    columns = _preview(data)

    def fits(name: str) -> bool:
        return any(part.numeric_share(name) > 0.5 for part in columns.parts)

    return _fitting(columns, taken, fits)


def with_subjects(data: Any, roles: Roles, cluster: Clustering, spoken_for: Iterable[str | None] = ()) -> Roles:
    """The roles with the columns of subjects that the user named, or else with any that the values show.

    Rows that come with counts are cells of a summary, and are not searched. Nor is Spark, which would start a job.
    """
    names, roles = names_of(data), replace(roles, cluster=None)
    if cluster is not None:
        named = named_subjects(cluster, names)
        may_restart = named and len(named) == 1 and len(names) > 4
        found = named and may_restart and _subjects_among(data, roles, [find_column(names, named[0])])
        notes = (numbers_start_again(*found),) if found and len(found) > 1 else ()
        return replace(roles, cluster=named, notes=(*roles.notes, *notes))
    taken = {name.strip().casefold() for name in (*roles.columns_among(names), *spoken_for) if name}
    candidates = [name for name in names if name.strip().casefold() not in taken]
    return replace(roles, cluster=_subjects_among(data, roles, candidates))


def _subjects_among(data: Any, roles: Roles, candidates: Sequence[str]) -> tuple[str, ...] | None:
    if not candidates or roles.counts or _is_spark(data):
        return None
    table, share = _preview(data).random_rows()
    if not len(table):
        return None
    try:
        _, is_positive, is_labelled = read_labels(table, roles.label, roles.positive)
    except (
        CutwiseError
    ):  # No labels or several classes give no evidence, and a fault is reported from the whole column.
        is_positive, is_labelled = np.zeros(len(table), bool), np.ones(len(table), bool)
    outcomes = np.where(is_labelled, is_positive, np.nan)
    search = SubjectSearch(
        table, share, table.find(roles.label) if has_column(table.names, roles.label) else "", outcomes
    )
    return search.best(set(candidates))


def refuse_confidences(data: Any, curve: Curve) -> None:
    """Refuse scores that are the confidence of a predicted class, and not the risk of being positive.

    None is under a half, and beside them is a column of predictions. Where that predicts a negative, a higher score
    makes a positive less likely.
    """
    subject, (low, high) = curve.subject, curve.score_range
    if not (0.5 <= low < high <= 1 or 50 <= low < high <= 100) or subject.lower_is_positive or _is_spark(data):
        return
    table, _ = _preview(data).random_rows()
    scores = table.numbers(subject.score, lenient=True)
    _, is_positive, is_labelled = read_labels(table, subject.label, subject.classes)
    for name in table.names[:MOST_COLUMNS]:
        with suppress(CutwiseError):
            if name not in (subject.label, subject.score):
                _, says_positive, is_predicted = read_labels(table, name, subject.classes)
                known = is_labelled & is_predicted & ~np.isnan(scores)
                if signs.are_confidences(scores[known], says_positive[known], is_positive[known]):
                    break
    else:
        return
    whole = 1 if high <= 1 else 100
    raise CutwiseError(
        f"{subject.score!r} seems to be the confidence of the predicted class in {name!r}, not the risk of "
        f"{subject.outcome}: no score is under {whole / 2:g}. Export the probability of {subject.outcome} instead. Or "
        f"work it out in a new column: the score where {name} is {subject.classes.positive}, and {whole} minus the "
        f"score elsewhere. If the score really is a risk, remove the column {name!r}."
    )


def _is_spark(data: Any) -> bool:
    return type(data).__module__.startswith("pyspark")


def _preview(data: Any) -> Columns:
    """A table in memory, or the first rows of a lazy frame."""
    if isinstance(data, Columns):
        return data
    import narwhals as nw

    from cutwise.data.engine.rows import fetch

    return as_columns(fetch(nw.from_native(data).head(MOST_EXAMINED)).to_native())


def _fitting(columns: Columns, taken: Sequence[str | None], fits: Callable[[str], bool]) -> list[str]:
    spoken_for = {columns.find(name) for name in taken if name and has_column(columns.names, name)}
    candidates = []
    for name in columns.names:
        with suppress(CutwiseError):  # A column of lists, say, is no candidate and no reason to stop.
            if name not in spoken_for and not UNNAMED.fullmatch(name) and fits(name):
                candidates.append(name)
    return candidates
