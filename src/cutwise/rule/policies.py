"""What a rule decides, given a row's score: FLAG, REVIEW, 0, or null for a row without one."""

import math
from typing import Any, ClassVar, TypeAlias

from cutwise.core.segments import BLANK
from cutwise.core.text import as_level, exactly
from cutwise.scoring.amounts import ActionValues, Amounts
from cutwise.scoring.backend import Backend, Values
from cutwise.scoring.effects import Bends, Category, Effect, check_knots, interpolated
from cutwise.scoring.scorers import Scorer
from cutwise.scoring.stored import Stored

FLAG, REVIEW = 1.0, 0.5
DECISIONS = {FLAG: "yes", REVIEW: "review", 0.0: "no"}
FAR = 1e300
"""A measure that no row reaches."""
LEAST_GAIN = 1e-12


class _Policy(Stored, frozen=True):
    """What most policies have in common."""

    ranks_by_gain: ClassVar[bool] = False

    @property
    def reviews(self) -> bool:
        """Whether it has a grey zone."""
        return False

    @property
    def features(self) -> tuple[Effect, ...]:
        """The columns that it reads besides the scorer's."""
        return ()

    @property
    def named_cutoffs(self) -> dict[str, Any]:
        """Its cut-offs on the score, by their part in the rule or by segment."""
        return {}

    def priority(self, scorer: Scorer, rows: Backend, measure: Values) -> Values:
        """The number by which flagged rows compete for a capacity: the highest first."""
        return measure if scorer.operator == ">=" else measure * -1.0

    def review_priority(self, scorer: Scorer, rows: Backend, measure: Values) -> Values:
        """The same for the rows that compete for a review."""
        return self.priority(scorer, rows, measure)

    def flags_without_review(self, scorer: Scorer, rows: Backend, measure: Values) -> Values:
        """The decision on a row of the grey zone that gets no review after all."""
        return rows.reaches(measure, math.inf) * 0.0

    def reviews_without_flag(self, scorer: Scorer, rows: Backend, measure: Values) -> Values:
        """The decision on a flagged row that cannot be flagged after all."""
        return rows.reaches(measure, -math.inf) * (REVIEW if self.reviews else 0.0)


def _threshold(scorer: Scorer, cutoff: float | None) -> float:
    """A cut-off on the scale of the scorer's measure."""
    if cutoff is None:
        return FAR if scorer.operator == ">=" else -FAR
    return max(min(scorer.threshold(cutoff), FAR), -FAR)


class Cutoff(_Policy, frozen=True, tag="cutoff"):
    """One cut-off for every row. None flags nobody."""

    cutoff: float | None

    @property
    def ends(self) -> tuple[float | None, float | None]:
        """The cut-offs that rule out and rule in, which here are one."""
        return self.cutoff, self.cutoff

    @property
    def named_cutoffs(self) -> dict[str, Any]:
        return {"cutoff": self.cutoff}

    def flags(self, scorer: Scorer, rows: Backend, measure: Values) -> Values:
        if self.cutoff is None:
            return rows.reaches(measure, math.inf)
        return scorer.passes(rows, measure, self.cutoff)

    def margin(self, scorer: Scorer, rows: Backend, measure: Values) -> Values:
        """How far a row is past the cut-off."""
        return super().priority(scorer, rows, measure - _threshold(scorer, self.cutoff))

    def condition(self, scorer: Scorer) -> str:
        """Whom it flags, in words."""
        return (
            "nobody"
            if self.cutoff is None
            else f"{scorer.column} {scorer.operator} {as_level(self.cutoff, scorer.levels)}"
        )


class _GreyZone(_Policy, frozen=True):
    """A row that passes the cut-off to rule in is flagged, and one that passes only the one to rule out is reviewed.

    With costs, a third cut-off between them says where flagging breaks even. A review gains most there, and that
    cut-off decides the rows for which there is no review after all.
    """

    @property
    def parts(self) -> "tuple[Cutoff | PerSegment, Cutoff | PerSegment, Cutoff | PerSegment | None]":
        """The policies that rule out, rule in and break even."""
        raise NotImplementedError

    @property
    def reviews(self) -> bool:
        return True

    def flags(self, scorer: Scorer, rows: Backend, measure: Values) -> Values:
        out, within, _ = self.parts
        return (out.flags(scorer, rows, measure) + within.flags(scorer, rows, measure)) * REVIEW

    def review_priority(self, scorer: Scorer, rows: Backend, measure: Values) -> Values:
        *ends, even = self.parts
        if even is None:
            return self.priority(scorer, rows, measure)
        # The priority falls from 0 at the break-even cut-off to -1 at either end of the zone.
        margin = even.margin(scorer, rows, measure)
        shares = (rows.divide(margin, margin - end.margin(scorer, rows, measure)) for end in ends if end)
        return sum(rows.fill(rows.clip(share, 0, FAR), 0) for share in shares) * -1.0

    def flags_without_review(self, scorer: Scorer, rows: Backend, measure: Values) -> Values:
        return (self.parts[2] or Cutoff(None)).flags(scorer, rows, measure)


class Zones(_GreyZone, frozen=True, tag="zones", omit_defaults=True):
    """One grey zone for every row."""

    rule_out: float | None
    rule_in: float | None
    break_even: float | None = None

    @property
    def parts(self) -> tuple[Cutoff, Cutoff, Cutoff | None]:
        return Cutoff(self.rule_out), Cutoff(self.rule_in), None if self.break_even is None else Cutoff(self.break_even)

    @property
    def ends(self) -> tuple[float | None, float | None]:
        return self.rule_out, self.rule_in

    @property
    def named_cutoffs(self) -> dict[str, Any]:
        return {"rule_out": self.rule_out, "rule_in": self.rule_in}

    def condition(self, scorer: Scorer) -> str:
        flagged, reviewed = (Cutoff(each).condition(scorer) for each in (self.rule_in, self.rule_out))
        return f"{flagged}, and review nobody" if flagged == reviewed else f"{flagged}, and else review {reviewed}"


class PerSegment(_Policy, frozen=True, tag="segments"):
    """A cut-off for each level of a column and for a `blank`. Any other level has the `common` one."""

    column: str
    cutoffs: dict[str, float | None]
    blank: float | None
    common: float | None

    @property
    def features(self) -> tuple[Effect, ...]:
        return (Category(self.column, dict.fromkeys(self.cutoffs, 0.0), 0, 0),)

    @property
    def named_cutoffs(self) -> dict[str, Any]:
        return {**self.cutoffs, BLANK: self.blank}

    def margin(self, scorer: Scorer, rows: Backend, measure: Values) -> Values:
        """How far a row is past its own cut-off."""
        levels = {level: _threshold(scorer, each) for level, each in self.cutoffs.items()}
        thresholds = Category(self.column, levels, _threshold(scorer, self.blank), _threshold(scorer, self.common))
        return super().priority(scorer, rows, measure - thresholds.on(rows))

    def priority(self, scorer: Scorer, rows: Backend, measure: Values) -> Values:
        return self.margin(scorer, rows, measure)

    def flags(self, scorer: Scorer, rows: Backend, measure: Values) -> Values:
        return rows.reaches(self.priority(scorer, rows, measure), 0)

    def condition(self, scorer: Scorer) -> str:
        return f"{scorer.column} {scorer.operator} the cut-off for the row's {self.column}"


class SegmentZones(_GreyZone, frozen=True, tag="segment zones", omit_defaults=True):
    """A grey zone for each segment, between the cut-offs of `rule_out` and those of `rule_in`."""

    rule_out: PerSegment
    rule_in: PerSegment
    break_even: PerSegment | None = None

    @property
    def parts(self) -> tuple[PerSegment, PerSegment, PerSegment | None]:
        return self.rule_out, self.rule_in, self.break_even

    @property
    def features(self) -> tuple[Effect, ...]:
        return self.rule_out.features

    @property
    def named_cutoffs(self) -> dict[str, Any]:
        out, within = self.rule_out.named_cutoffs, self.rule_in.named_cutoffs
        return {name: {"rule_out": out[name], "rule_in": within.get(name)} for name in out}

    def priority(self, scorer: Scorer, rows: Backend, measure: Values) -> Values:
        return self.rule_out.priority(scorer, rows, measure)

    def condition(self, scorer: Scorer) -> str:
        flagged = f"rows past the rule-in cut-off for their {self.rule_in.column}"
        return f"{flagged}, and review those past only the rule-out cut-off"


class ExpectedGain(_Policy, frozen=True, tag="gain"):
    """Flag a row whose expected gain is `least` or more, and review it if that would gain `least_review` more again.

    The risk has these `log_odds` at the `knots` of the scorer's measure, plus any `offsets` by segment and the
    `effects` of the amounts' columns. To meet a minimum, finding a positive may count for a `bonus` beyond its amount.
    """

    amounts: Amounts
    knots: tuple[float, ...]
    log_odds: tuple[float, ...]
    offsets: Category | None = None
    effects: tuple[Bends, ...] = ()
    bonus: float = 0
    least: float = LEAST_GAIN
    least_review: float = LEAST_GAIN

    ranks_by_gain: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_knots(self.knots, self.log_odds)

    @property
    def reviews(self) -> bool:
        return self.amounts.review is not None

    @property
    def features(self) -> tuple[Effect, ...]:
        return (*self.amounts.features, *([self.offsets] if self.offsets else []))

    def risk(self, rows: Backend, measure: Values) -> Values:
        log_odds = interpolated(rows, measure, self.knots, self.log_odds)
        others = (each.on(rows) for each in (self.offsets, *self.effects) if each)
        return rows.kept(rows.logistic(sum(others, log_odds)))

    def priority(self, scorer: Scorer, rows: Backend, measure: Values) -> Values:
        gain, loss, _ = self.amounts.stakes(rows)
        return self.risk(rows, measure) * (gain + loss) - loss

    def review_gains(self, rows: Backend, measure: Values) -> tuple[Values, Values]:
        """What a review gains over leaving a row alone, and over flagging it."""
        (gain, loss, review), risk = self.amounts.stakes(rows), self.risk(rows, measure)
        return risk * gain - review, (1 - risk) * loss - review

    def review_priority(self, scorer: Scorer, rows: Backend, measure: Values) -> Values:
        over_leaving, over_flagging = self.review_gains(rows, measure)
        return over_leaving + rows.clip(over_flagging - over_leaving, -FAR, 0)

    def reviews_without_flag(self, scorer: Scorer, rows: Backend, measure: Values) -> Values:
        if not self.reviews:
            return super().reviews_without_flag(scorer, rows, measure)
        return rows.reaches(self.review_gains(rows, measure)[0], self.least_review) * REVIEW

    def flags_without_review(self, scorer: Scorer, rows: Backend, measure: Values) -> Values:
        gain, loss, _ = self.amounts.stakes(rows)
        stake = gain + loss + self.bonus if self.bonus else gain + loss
        return rows.reaches(self.risk(rows, measure) * stake - loss, self.least)

    def flags(self, scorer: Scorer, rows: Backend, measure: Values) -> Values:
        flags = self.flags_without_review(scorer, rows, measure)
        if not self.reviews:
            return flags
        first, second = (rows.reaches(each, self.least_review) for each in self.review_gains(rows, measure))
        # This form names each value once, which counts where SQL has to write it out.
        return (flags - REVIEW) * (1 - first * second) + REVIEW

    def condition(self, scorer: Scorer) -> str:
        flagged = _gaining(self.least)
        if self.bonus:
            flagged = f"rows past their own cut-off, which depends on their {' and '.join(self.amounts.columns)}"
        return (
            f"{flagged}, but review those for which a review gains more"
            if self.reviews and self.least_review < FAR
            else flagged
        )


class Everyone(_Policy, frozen=True, tag="everyone"):
    """Flag every row that has a score, however low."""

    def flags(self, scorer: Scorer, rows: Backend, measure: Values) -> Values:
        return rows.reaches(measure, -math.inf)

    def condition(self, scorer: Scorer) -> str:
        return "everyone"


class ActionGain(_Policy, frozen=True, tag="action gain"):
    """Flag a row if the action's effect on it, at the row's own `values`, is expected to gain `least` or more."""

    values: ActionValues
    least: float = LEAST_GAIN

    ranks_by_gain: ClassVar[bool] = True

    @property
    def features(self) -> tuple[Effect, ...]:
        return self.values.features

    def priority(self, scorer: Scorer, rows: Backend, measure: Values) -> Values:
        outcome, action = self.values.on(rows)
        return measure * outcome + action

    def flags(self, scorer: Scorer, rows: Backend, measure: Values) -> Values:
        return rows.reaches(self.priority(scorer, rows, measure), self.least)

    def condition(self, scorer: Scorer) -> str:
        return _gaining(self.least)


def _gaining(least: float) -> str:
    return f"rows with an expected gain {'above 0' if least == LEAST_GAIN else f'of {exactly(least)} or more'}"


Policy: TypeAlias = Cutoff | Zones | PerSegment | SegmentZones | ExpectedGain | Everyone | ActionGain
