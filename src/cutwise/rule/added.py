"""The names of the columns that `apply` adds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cutwise.core.added import ACT, HELD_OUT, RANK
from cutwise.core.columns import has_column
from cutwise.core.errors import CutwiseError
from cutwise.core.wording.options import option
from cutwise.rule.capacity import Options
from cutwise.rule.format import RuleFile
from cutwise.rule.reasons import Reasons
from cutwise.scoring.scorers import free_name


@dataclass(frozen=True)
class AddedNames:
    """Where a model's probabilities go, any expected gains, the decisions, and any ranks."""

    scores: str | None
    gains: str | None
    decisions: str
    ranks: str | None

    @classmethod
    def of(
        cls, rule: RuleFile, names: Sequence[str], label: str | None = None, options: Options | None = None
    ) -> "AddedNames":
        """Those for a table that has these `names`. A rule among several has its `label`."""
        options = options or Options()
        rank, holdout = options.rank, bool(options.holdout)
        reasons = [] if options.reasons is None else Reasons(rule, options.reasons).names
        if rank and label is not None:
            raise CutwiseError(
                f"Each label would put the rows in its own order, so many labels take no {option('rank')}."
            )
        if holdout and label is not None:
            raise CutwiseError(f"A control group is for one action, so many labels take no {option('holdout')}.")
        suffix = "" if label is None else f"_{label}"
        decisions = ("decision" if rule.policy.reviews else "flagged") + suffix
        for name in names:
            if has_column([decisions, *[RANK] * rank, *[HELD_OUT, ACT] * holdout, *reasons], name):
                raise CutwiseError(
                    f"The table already has a column {name!r}, which will not be overwritten. Rename it."
                )
        scores = free_name(rule.scorer.column, names) if rule.scorer.adds_scores else None
        gains = free_name(f"expected_gain{suffix}", names) if rule.policy.ranks_by_gain else None
        return cls(scores, gains, decisions, RANK if rank else None)

    @staticmethod
    def renamed(rule: RuleFile, names: Sequence[str]) -> str | None:
        """The name of a model's probabilities, if it cannot be their usual one."""
        is_taken = rule.scorer.adds_scores and has_column(names, rule.scorer.column)
        return free_name(rule.scorer.column, names) if is_taken else None

    def given(self, scores: Any, gains: Any, decisions: Any, ranks: Any = None) -> dict[str, Any]:
        columns = ((self.scores, scores), (self.gains, gains), (self.decisions, decisions), (self.ranks, ranks))
        return {name: values for name, values in columns if name}
