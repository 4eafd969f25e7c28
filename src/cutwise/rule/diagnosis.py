"""What kind of rows a check has been given, and what may lie behind a rule that is broken."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.curve import Curve
from cutwise.rule.evidence import Evidence
from cutwise.rule.format import Area, Promise, RuleFile
from cutwise.rule.observing import Observed
from cutwise.stats.auc import auc_interval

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


def has_only_unflagged(rule: RuleFile, observed: Observed, evidence: Evidence) -> bool:
    """Whether the flagged rows have no labels, or are missing altogether, as declined loans are.

    Missing rows differ from scores that have collapsed, in that the other rows' scores still reach up to the cut-off.
    """
    (flagged, _, others), then = evidence.masses, rule.scores
    if flagged[:2].any() or not others[:2].any() or rule.expected.get("npv") is None:
        return False
    if flagged[2]:
        return bool(flagged[2] * others[:2].sum() / others.sum() >= FEWEST_MISSING)
    if then.flag_rate * evidence.rows < FEWEST_MISSING:
        return False
    halfway = np.argmin(np.abs(np.array(then.flag_rates) - (1 + then.flag_rate) / 2))
    expected = (then.flag_rates[halfway] - then.flag_rate) / (1 - then.flag_rate)
    return bool(observed.scored.at(then.marks[halfway]).flag_rate >= expected / 2 > 0)


def promising_npv(rule: RuleFile) -> RuleFile:
    """The rule with just the one promise that its unflagged rows can test."""
    cases = max(_independent_rows(rule) * (1 - rule.scores.flag_rate - (rule.expected.get("review_rate") or 0)), 1)
    own = [each for each in rule.promises if each.metric == "npv" and each.segment is None]
    return msgspec.structs.replace(rule, promises=(*own, Promise("npv", ">=", 1, None, cases))[:1])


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
