"""What a rule decides, given a row's score."""

import math
from typing import TypeAlias

from cutwise.core.text import exactly
from cutwise.scoring.backend import Backend, Values
from cutwise.scoring.scorers import Scorer
from cutwise.scoring.stored import Stored

FLAGGED = "flagged"


class Cutoff(Stored, frozen=True, tag="cutoff"):
    """One cut-off for every row. None flags nobody."""

    cutoff: float | None

    def flags(self, scorer: Scorer, rows: Backend, measure: Values) -> Values:
        """1, 0, or null for a row without a score."""
        if self.cutoff is None:
            return rows.reaches(measure, math.inf)
        return scorer.passes(rows, measure, self.cutoff)

    def priority(self, scorer: Scorer, measure: Values) -> Values:
        """The number by which flagged rows compete for a capacity: the highest first."""
        return measure if scorer.operator == ">=" else measure * -1.0

    def condition(self, scorer: Scorer) -> str:
        """Whom it flags, in words."""
        return "nobody" if self.cutoff is None else f"{scorer.column} {scorer.operator} {exactly(self.cutoff)}"


Policy: TypeAlias = Cutoff
