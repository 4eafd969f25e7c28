"""Which column or value to propose to the user. Names may decide here, because the user has the last word."""

import re
from collections.abc import Sequence

import numpy as np

from cutwise.core.columns import MISSING_SPELLINGS, Columns
from cutwise.core.errors import CutwiseError
from cutwise.core.labels import find_classes, meaning, plain

MOST_VALUES = 20
FEWEST_PROBABILITIES = 20
_OUTCOME = re.compile(
    r"(?i)^(y|class|status|event|actual)$|label|target|outcome|churn|attrition|default(ed)?\b|convert|purchase|respon"
    r"|fraud|surviv|death|died|relapse|diagnos"
)
_SCORE = re.compile(r"(?i)score|prob|pred|risk|^p$")


def likeliest_label(candidates: Sequence[str]) -> str | None:
    """The last column that is named like an outcome, or else the last of all, as tables tend to end with theirs."""
    named = [name for name in candidates if _OUTCOME.search(name)]
    return next(reversed(named or candidates), None)


def likeliest_score_by_name(candidates: Sequence[str]) -> str | None:
    """The first column that is named like a score, or else the last of all."""
    return next(filter(_SCORE.search, candidates), candidates[-1] if candidates else None)


def likeliest_score(table: Columns, candidates: Sequence[str]) -> str | None:
    """A column called "score", the only column beside the label, or else probabilities that are named like a score.

    None proposes to fit a model.
    """

    def holds_probabilities(name: str) -> bool:
        values = np.unique(table.parts[0].numbers(name, lenient=True)[:10_000])
        return bool(len(values) >= FEWEST_PROBABILITIES and np.nanmin(values) >= 0 and np.nanmax(values) <= 1)

    if plain_scores := [name for name in candidates if name.casefold() == "score" or len(table.names) == 2]:
        return plain_scores[0]
    try:
        return next((name for name in candidates if _SCORE.search(name) and holds_probabilities(name)), None)
    except CutwiseError:  # The fault is reported if the column is used.
        return None


def commonest_values(table: Columns, name: str) -> list[str]:
    """A column's values from the commonest down, without blanks, and with one spelling of each."""
    column = table.categories(name)
    order = np.argsort(-np.bincount(column.codes, minlength=len(column.values)), kind="stable")[:MOST_VALUES]
    spellings: dict[str, str] = {}
    for value in (column.values[each] for each in order):
        spellings.setdefault(meaning(value), str(plain(value)))
    return [text for meant, text in spellings.items() if meant not in MISSING_SPELLINGS - {"none", "-"}]


def likeliest_positive(values: Sequence[str]) -> str | None:
    """Of some labels from the commonest down, the one that is plainly positive, or else the rarest."""
    try:
        positive = find_classes(values, None, rows=lambda: [1] * len(values)).positive
    except CutwiseError:
        return next(reversed(values), None)
    return next((each for each in values if meaning(each) == meaning(positive)), None)
