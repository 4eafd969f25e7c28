"""Whether a rule's promises still hold on new rows, and how far the scores have moved."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.metrics import Confusion
from cutwise.core.text import counted
from cutwise.core.wording import rules as wording
from cutwise.core.wording.note import Note
from cutwise.rule.format import Promise, RuleFile, Scores
from cutwise.rule.observing import FLAG, Observed
from cutwise.shown import Shown
from cutwise.stats.floors import lower_bound, p_value
from cutwise.stats.rates import effective_size, squared_weights, successes_and_failures

Verdict = Literal["holds", "broken", "too early"]
MOST_FORESEEN = 10**9
FALSE_ALARM_RISK = 0.05
"""How often a check may call a rule broken although the population is unchanged."""


@dataclass(frozen=True)
class Finding:
    """One promise against the new rows. `more_rows` would settle it if the share stayed as observed."""

    promise: Promise
    observed: float | None
    cases: int
    low: float
    high: float
    verdict: Verdict
    more_rows: int | None


@dataclass(frozen=True)
class Shift:
    """The scores when the rule was made and now. A population stability index over 0.25 is a large shift."""

    flag_rate_then: float
    flag_rate_now: float
    median_then: float
    median_now: float
    stability_index: float


@dataclass(frozen=True, repr=False)
class Check(Shown):
    """How a rule did on new rows. Without labels there are no findings, and the verdict is None."""

    rule: RuleFile
    rows: int
    left_out: int
    confusion: Confusion | None
    findings: tuple[Finding, ...]
    shift: Shift
    notes: tuple[Note, ...]

    @property
    def verdict(self) -> Verdict | None:
        """The worst of the findings: "broken", "too early" or "holds"."""
        found = {finding.verdict for finding in self.findings}
        worst_first: tuple[Verdict, ...] = ("broken", "too early", "holds")
        return next((each for each in worst_first if each in found), None)

    @property
    def more_rows(self) -> int | None:
        """About how many more labelled rows would give a verdict. None if there is one, or no telling."""
        if self.verdict != "too early":
            return None
        open_findings = [each for each in self.findings if each.verdict == "too early"]
        failing = [each.more_rows for each in open_findings if each.more_rows and not _on_course(each)]
        needed = [each.more_rows or 0 for each in open_findings]
        return min(failing) if failing else max(needed) if all(needed) else None

    @property
    def sentence(self) -> str:
        """The verdict in words."""
        rows = counted(self.rows, "row")
        if self.verdict is None:
            return (
                f"These {rows} have no labels in a column {self.rule.labels.column!r}, so there is no verdict: "
                "a shift in the scores alone does not show a broken rule."
            )
        if self.verdict == "too early":
            more = f"about {counted(self.more_rows, 'more labelled row')}" if self.more_rows else "many more rows"
            return f"Too early to tell from {rows}: if the figures stay as they are, {more} would settle it."
        return f"The rule {'holds' if self.verdict == 'holds' else 'is broken'} on these {rows}."


def _on_course(finding: Finding) -> bool:
    margin = (finding.observed or 0) - finding.promise.bound
    return margin >= 0 if finding.promise.operator == ">=" else margin <= 0


def judge(promise: Promise, curve: Curve, breaking_risk: float) -> Finding:
    """Exact one-sided binomial tests in both directions. With weights, on the effective number of rows."""
    at, rows = curve.at(FLAG), curve.subject.rows
    yes, no = successes_and_failures(promise.metric, at)
    observed = yes / (yes + no) if yes + no else None
    if curve.tally.weighted and observed is not None:
        size = effective_size(promise.metric, at, squared_weights(curve, FLAG))
        yes, no = observed * size, (1 - observed) * size
    is_floor = promise.operator == ">="
    good, bad, floor = (yes, no, promise.bound) if is_floor else (no, yes, 1 - promise.bound)

    def verdict(growth: float) -> Verdict:
        if not floor or p_value(good * growth, bad * growth, floor) <= FALSE_ALARM_RISK:
            return "holds"
        return "broken" if p_value(bad * growth, good * growth, 1 - floor) <= breaking_risk else "too early"

    more_rows = None
    if verdict(1) == "too early":
        more = bisect_left(range(MOST_FORESEEN), True, key=lambda more: verdict(1 + more / rows) != "too early")
        more_rows = more if more < MOST_FORESEEN else None
    low, high = lower_bound(good, bad, FALSE_ALARM_RISK), 1 - lower_bound(bad, good, breaking_risk)
    low, high = (low, high) if is_floor else (1 - high, 1 - low)
    return Finding(promise, observed, round(yes + no), low, high, verdict(1), more_rows)


def summarise(curve: Curve, cutoff: float | None) -> Scores:
    tally = curve.outline
    flagged = (tally.tp + tally.fp) / (tally.positives + tally.negatives)
    deciles = np.searchsorted(flagged, np.arange(1, 10) / 10)
    marks = curve.rows(tally, np.unique(deciles))
    low, high = curve.grid()[[0, -1]].tolist()
    return Scores(
        rows=curve.subject.rows,
        flag_rate=curve.at(cutoff).flag_rate,
        low=low,
        high=high,
        median=curve.rows(tally, deciles[4:5]).cutoffs.item(),
        marks=tuple(marks.cutoffs.tolist()),
        flag_rates=tuple(marks.confusion.flag_rate.tolist()),
    )


def _shift(then: Scores, scored: Curve, cutoff: float | None) -> Shift:
    now = summarise(scored, cutoff)
    rates = (then.flag_rates, scored.table(then.marks).confusion.flag_rate)
    before, after = (np.maximum(np.diff([0, *each, 1]), 0.5 / (min(then.rows, now.rows) + 1)) for each in rates)
    stability = float(((after - before) * np.log(after / before)).sum())
    return Shift(then.flag_rate, now.flag_rate, then.median, now.median, stability)


def check(rule: RuleFile, observed: Observed) -> Check:
    scored = observed.scored
    if not scored.subject.rows:
        raise CutwiseError("None of the rows can be scored, so there is nothing to check.")
    decided = observed.decided if observed.decided and observed.decided.subject.rows else None
    subject = (decided or scored).subject
    notes = [*subject.notes, *observed.survey.changes]
    if decided and subject.left_out.total:
        notes.append(subject.left_out.note)
    if scored.subject.left_out.total:
        notes.append(wording.unscored_are_unflagged(scored.subject.left_out.total))
    if rule.weights and not subject.weights:
        notes.append(wording.weights_missing(rule.weights))
    risk = FALSE_ALARM_RISK / max(len(rule.promises), 2)
    findings = tuple(judge(promise, decided, risk) for promise in rule.promises) if decided else ()
    at, shift = decided.at(FLAG) if decided else None, _shift(rule.scores, scored, rule.policy.cutoff)
    return Check(rule, subject.rows, subject.left_out.total, at, findings, shift, tuple(notes))
