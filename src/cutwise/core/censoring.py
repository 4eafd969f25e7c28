"""Scores that are only known to lie below or above a detection limit."""

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.columns import Columns
from cutwise.core.errors import CutwiseError
from cutwise.core.widths import Width
from cutwise.core.wording.note import Note
from cutwise.core.wording.rows import beyond_a_limit


def ranked_scores(columns: Columns, name: str) -> tuple[Floats, Width, tuple[Note, ...]]:
    """A column's scores, in which those beyond a limit tie at that end. A measurement among them is an error."""
    (scores, width), sides, notes = columns.scores(name), columns.sides(name), []
    if sides is None:
        return scores, width, ()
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
    return scores, width, tuple(notes)
