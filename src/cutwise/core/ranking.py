"""A column as scores, where some are beyond a detection limit, or all are ordered words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.columns import MISSING_SPELLINGS, Columns
from cutwise.core.errors import CutwiseError
from cutwise.core.labels import meaning, plain
from cutwise.core.text import listed
from cutwise.core.widths import Width, rounded_to
from cutwise.core.wording.note import Note
from cutwise.core.wording.options import option
from cutwise.core.wording.rows import beyond_a_limit, errors_as_blanks, ranked_words


@dataclass(frozen=True, eq=False)
class Ranked:
    """Scores, the width that they were stored in, and any words that they stand for."""

    scores: Floats
    width: Width
    notes: tuple[Note, ...] = ()
    levels: tuple[str, ...] = ()


def ranked_scores(columns: Columns, name: str, levels: Sequence[str] = (), codes: Sequence[float] = ()) -> Ranked:
    """A column's scores, with NaN for any of the `codes` for a missing value.

    Scores beyond a limit tie at that end, and a measurement among them is an error.
    """
    if levels := levels or columns.ordered_levels(name):
        return _of_words(columns, name, levels)
    (scores, width), sides, notes = columns.scores(name), columns.sides(name), []
    if codes:
        scores = np.where(np.isin(scores, rounded_to(width, codes)), np.nan, scores)
    if errors := columns.spreadsheet_errors(name):
        notes.append(errors_as_blanks(name, errors))
    if sides is None:
        return Ranked(scores, width, tuple(notes))
    for side in np.unique(sides[sides != 0]).tolist():
        outward = side * scores
        limit = int(np.argmin(np.where(sides == side, outward, np.inf)))
        for rival in np.flatnonzero((sides != side) & (outward > outward[limit]))[:1].tolist():
            first, second = (
                f"{columns.text(row, name) or scores[row]} at {columns.place(row, name)}" for row in (limit, rival)
            )
            raise CutwiseError(
                f"In {name!r}, the order of {first} and {second} is unknown. Write every value beyond the limit as "
                f"{columns.text(limit, name)}, or analyse each assay by itself."
            )
        scores = np.where(sides == side, scores[limit], scores)
        notes.append(beyond_a_limit(name, int(np.sum(sides == side)), columns.text(limit, name), side < 0))
    return Ranked(scores, width, tuple(notes))


def _of_words(columns: Columns, name: str, levels: Sequence[str]) -> Ranked:
    ranks, column = {meaning(level): rank for rank, level in enumerate(levels, 1)}, columns.categories(name)
    if isinstance(levels, str) or len(ranks) < max(len(levels), 2):
        raise CutwiseError(f"{option('levels')} takes two or more different words, from the lowest up.")
    keys = list(map(meaning, column.values))
    unknown = [
        plain(value) for value, key in zip(column.values, keys, strict=True) if key not in {*ranks, *MISSING_SPELLINGS}
    ]
    if unknown:
        raise CutwiseError(f"{name!r} also has {listed(unknown)}. Give every level in {option('levels')}.")
    names = tuple(str(plain(each)) for each in levels)
    return Ranked(
        np.array([ranks.get(key, np.nan) for key in keys], np.float64)[column.codes],
        "float64",
        (ranked_words(name, names),),
        names,
    )
