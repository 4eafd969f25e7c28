"""How a table's rows came out under a rule."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from cutwise.core.errors import CutwiseWarning
from cutwise.core.wording import rules as wording
from cutwise.core.wording.note import Note
from cutwise.rule.added import AddedNames
from cutwise.rule.capacity import Filled
from cutwise.rule.format import RuleFile
from cutwise.rule.holdout import smallest_effect
from cutwise.rule.policies import REVIEW
from cutwise.rule.survey import Gaps, Survey, Surveyor
from cutwise.scoring.backend import Values

MOST_GAPS = 3


def is_stray(rule: RuleFile, scores: Values) -> Values:
    """Which scores are beyond the range that the rule was chosen on, by as much again."""
    low, high = rule.scores.low, rule.scores.high
    if rule.scorer.adds_scores:
        low, high = -1e15, 1e15  # A model makes no stray score.
    return (scores < low - (high - low)) | (scores > high + (high - low))


@dataclass(frozen=True)
class Count:
    """The rows that were flagged, that passed the cut-off, and that got no decision, with what was amiss in them.

    The `undecided` include any rows of `totals` or of a `footer`. `strays` have a score far outside the usual range.
    """

    rule: RuleFile = field(repr=False)
    survey: Survey
    flagged: int
    past_cutoff: int
    reviewed: int
    undecided: int
    strays: int
    filled: tuple[Filled, ...]
    totals: tuple[str, ...] = ()
    footer: tuple[str, ...] = ()
    renamed: str | None = None
    """The name given to a model's probabilities, if the table already has a column of their usual name."""
    held_out: int | None = None
    drawn_by: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        surveyor: Surveyor,
        names: Sequence[str],
        filled: tuple[Filled, ...],
        final: Sequence[int] | None,
        totals: tuple[str, ...] = (),
        footer: tuple[str, ...] = (),
    ) -> "Count":
        """The count of a table with columns of these `names`, whose outcomes were counted with its survey.

        Where capacities have moved rows into or out of a grey zone, `final` has the numbers flagged and reviewed.
        """
        passing, reviewed, undecided, strays = (
            int(surveyor.counts[each]) for each in ("passing", "reviewed", "undecided", "strays")
        )
        flagged, reviewed = final or (min([passing, *(each.capacity.places for each in filled)]), reviewed)
        rule, renamed = surveyor.rule, AddedNames.renamed(surveyor.rule, names)
        return cls(
            rule,
            surveyor.survey,
            flagged,
            passing,
            reviewed,
            undecided + len(totals) + len(footer),
            strays,
            filled,
            totals,
            footer,
            renamed,
        )

    @property
    def rows(self) -> int:
        return self.survey.rows + len(self.totals) + len(self.footer)

    @property
    def unscored(self) -> int:
        """The real rows that got no decision."""
        return self.undecided - len(self.totals) - len(self.footer)

    @property
    def tied(self) -> int:
        return sum(each.tie.rows for each in self.filled if each.tie)

    @property
    def gaps(self) -> tuple[Gaps, ...]:
        return self.survey.gaps

    def __str__(self) -> str:
        return " ".join(self.sentences())

    def sentences(self, *, verbose: bool = False) -> Iterator[Note]:
        """All that `apply` prints."""
        yield wording.flagged(self.flagged, self.rows)
        if self.held_out is not None and self.flagged:
            acted, rate = self.flagged - self.held_out, self.rule.expected.get("precision")
            effect = smallest_effect(rate, acted, self.held_out) if rate and acted and self.held_out else None
            yield wording.held_out(acted, self.held_out, self.drawn_by, rate, effect)
        if self.rule.policy.reviews:
            yield wording.reviewed(self.reviewed, self.rows, self.rule.expected.get("review_rate"))
        scored = self.rows - self.undecided
        share_then = None if self.rule.counts or self.rule.weights else self.rule.scores.flag_rate
        if scored and (self.past_cutoff != self.flagged or self.held_out is not None or self.rule.policy.reviews):
            yield wording.passed(self.past_cutoff, scored, share_then)
        elif scored and share_then is not None:
            yield wording.share_flagged(self.flagged / scored, share_then)
        for each in (each for each in self.filled if each.wanted > each.capacity.places):
            places = each.capacity.places
            if each.capacity.decision == REVIEW:
                yield wording.reviews_filled(places, each.wanted - places, max(self.flagged - self.past_cutoff, 0))
            elif not each.tie:
                yield wording.capacity_filled(places)
        yield from self._surprises(self.gaps, len(self.gaps) if verbose else MOST_GAPS)

    @property
    def surprises(self) -> str:
        """All that the rows which made the rule did not foreshadow."""
        unforeseen = [each for each in self.gaps if not each.foreseen or self.unscored]
        return " ".join(self._surprises(tuple(unforeseen), len(unforeseen)))

    def warn(self) -> None:
        """Say what a bare frame or array cannot."""
        if surprises := self.surprises:
            warnings.warn(surprises, CutwiseWarning, stacklevel=3)

    def _surprises(self, gaps: tuple[Gaps, ...], most: int) -> Iterator[Note]:
        for each in self.filled:
            if tie := each.tie:
                yield wording.tie_filled(
                    tie.rows, tie.places, tie.drawn, each.capacity.tie_break, each.capacity.decision == REVIEW
                )
        if self.totals:
            yield wording.totals(self.totals)
        if self.footer:
            yield wording.footer(self.footer)
        found = [
            wording.gaps_in(each.column, each.blank, each.unlisted, () if each.foreseen else each.examples)
            for each in sorted(gaps, key=lambda each: (each.foreseen, -each.blank - each.unlisted))
        ]
        if len(found) > most:
            found[most:] = [wording.more_gaps(len(found) - most)]
        if self.unscored:
            yield wording.undecided(self.unscored, found)
        elif found:
            yield wording.decided_all_the_same(found)
        yield from (*self.survey.changes, *self.survey.shifts)
        if self.strays and not self.survey.changes:
            yield wording.strays(self.strays, self.rule.scores.low, self.rule.scores.high)
        if self.renamed:
            yield wording.scores_renamed(self.rule.scorer.column, self.renamed)
