"""What kind of rows a check has been given, and what may lie behind a rule that is broken."""

import math
from collections.abc import Sequence
from typing import Literal, TypeAlias

import msgspec
import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.curve import Curve
from cutwise.rule.evidence import Evidence
from cutwise.rule.format import Area, Promise, Promised, RuleFile
from cutwise.rule.observing import Observed
from cutwise.stats.auc import auc_interval

Side: TypeAlias = Literal["flagged", "unflagged"]

CLEAR_Z = 3
FAINT_Z = 2.5
FEWEST_MISSING = 10
"""So many flagged rows would have had a label by chance, before there being none is evidence."""


def mean_auc(curves: Sequence[Curve]) -> Area | None:
    """The AUC of some periods, each weighed by its positives."""
    areas = [(auc_interval(each), each.positives) for each in curves if each.has_both_classes]
    if not areas:
        return None
    shares = np.array([positives for _, positives in areas]) / sum(positives for _, positives in areas)
    values, margins = np.array([(each.value, (each.high - each.low) / 2) for each, _ in areas]).T
    return Area(float(shares @ values), float(np.linalg.norm(shares * margins)))


def are_own_rows(rule: RuleFile, observed: Observed) -> bool:
    """Whether there are as many rows as the rule was chosen on, with the same deciles and as many positives."""
    then, scored, decided = rule.sampled.scores if rule.sampled else rule.scores, observed.scored, observed.decided
    if decided is None or scored.subject.rows != then.rows:
        return False
    prevalence = decided.positives / (decided.positives + decided.negatives)
    now = [prevalence, *scored.table(then.marks).confusion.flag_rate]
    return bool(
        np.allclose(now, [rule.sampled_prevalence or rule.prevalence or 0, *then.flag_rates], rtol=0, atol=1e-9)
    )


def _independent_rows(rule: RuleFile) -> float:
    """About how many independent and equal rows the rule was chosen on."""
    shares = {"sensitivity": rule.sampled_prevalence or rule.prevalence, "flag_rate": 1, "cost": 1, "value": 1}
    sizes = [
        each.cases / share
        for each in rule.promises
        if each.cases and not each.segment and (share := shares.get(each.metric))
    ]
    return min([*sizes, rule.scores.rows])


def only_side(rule: RuleFile, observed: Observed, evidence: Evidence, *, is_a_list: bool) -> Side | None:
    """The one side of the cut-off that has outcomes, as approved loans do, or a call list without the other customers.

    Missing rows differ from scores that have all moved, in that the scores which are left still reach the cut-off.
    A table that `is_a_list` with a control group is known to have had flagged rows.
    """
    (flagged, reviewed, others), then = evidence.masses, rule.scores

    def share_past(flag_rate: float) -> tuple[float, float]:
        """The share of the rows that pass the mark nearest to this share flagged: at first, and now."""
        at = int(np.argmin(np.abs(np.array(then.flag_rates) - flag_rate)))
        return then.flag_rates[at], observed.scored.at(then.marks[at]).flag_rate

    if flagged[:2].any() and not (reviewed.any() or others.any()) and rule.expected.get("precision"):
        before, now = share_past(then.flag_rate / 2)
        reach_the_cutoff = 1 - now >= (1 - before / then.flag_rate) / 2 > 0
        return (
            "flagged"
            if (1 - then.flag_rate) * evidence.rows >= FEWEST_MISSING and (is_a_list or reach_the_cutoff)
            else None
        )
    if is_a_list or flagged[:2].any() or not others[:2].any() or rule.expected.get("npv") is None:
        return None
    if flagged[2]:
        return "unflagged" if flagged[2] * others[:2].sum() / others.sum() >= FEWEST_MISSING else None
    before, now = share_past((1 + then.flag_rate) / 2)
    reach_the_cutoff = now * (1 - then.flag_rate) >= (before - then.flag_rate) / 2 > 0
    return "unflagged" if then.flag_rate * evidence.rows >= FEWEST_MISSING and reach_the_cutoff else None


def promising_for(rule: RuleFile, side: Side) -> RuleFile:
    """The rule with just the one promise that the rows on one side of its cut-off can test."""
    metric: Promised = "precision" if side == "flagged" else "npv"
    share = (
        rule.scores.flag_rate
        if side == "flagged"
        else 1 - rule.scores.flag_rate - (rule.expected.get("review_rate") or 0)
    )
    own = [each for each in rule.promises if each.metric == metric and each.segment is None]
    return msgspec.structs.replace(
        rule, promises=(*own, Promise(metric, ">=", 1, None, max(_independent_rows(rule) * share, 1)))[:1]
    )


def only_the_flagged_changed(rule: RuleFile, evidence: Evidence) -> bool:
    """Whether the share of positives has clearly fallen among the flagged rows, and has not moved among the others."""
    precision, npv, flag_rate = (rule.expected.get(name) for name in ("precision", "npv", "flag_rate"))
    flagged, _, others = evidence.masses[:, :2] * evidence.efficiency["accuracy"]
    if not (precision and npv and flag_rate and flagged.any() and others.any() and npv < 1):
        return False

    def fall(now: Floats, then: float, share_of_rows: float) -> tuple[float, float, float]:
        """The fall in the positives: as a number of rows, as a fraction of what they were, and as a z score."""
        change = then - now[0] / now.sum()
        variance = then * (1 - then) * (1 / now.sum() + 1 / (_independent_rows(rule) * share_of_rows))
        return change * now.sum(), change / then, change / (math.sqrt(variance) or math.inf)

    lost, fraction, z = fall(flagged, precision, flag_rate)
    lost_elsewhere, fraction_elsewhere, z_elsewhere = fall(others, 1 - npv, 1 - flag_rate)
    # Had the ranking decayed, the positives would turn up among the others. Had they become rarer, all would fall.
    have_moved, are_rarer = -lost_elsewhere > lost / 3, z_elsewhere > FAINT_Z or fraction_elsewhere > fraction / 2
    return bool(z > CLEAR_Z and not have_moved and not are_rarer)
