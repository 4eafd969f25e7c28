"""Whether a rule's promises still hold on new rows, and how far the scores have moved."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cutwise.core.columns import has_column
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.metrics import METRICS, Confusion
from cutwise.core.sample import Roles
from cutwise.core.text import Displayed, Grid, counted, percent
from cutwise.rule.format import Promise, RuleFile
from cutwise.rule.making import FALSE_ALARM_RISK, summarise
from cutwise.stats.floors import lower_bound, p_value
from cutwise.stats.rates import effective_size, squared_weights, successes_and_failures

Verdict = Literal["holds", "broken", "too early"]
MOST_FORESEEN = 10**9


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
class Check(Displayed):
    """Without labels there are no findings, and the verdict is None."""

    rule: RuleFile
    rows: int
    left_out: int
    confusion: Confusion | None
    findings: tuple[Finding, ...]
    shift: Shift
    notes: tuple[str, ...]

    @property
    def verdict(self) -> Verdict | None:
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

    def _display(self) -> tuple[str, Grid]:
        rule, shift = self.rule, self.shift
        lines = [
            self.sentence,
            rule.sentence,
            f"Share flagged: {percent(shift.flag_rate_then)} then, {percent(shift.flag_rate_now)} now. "
            f"Median score: {shift.median_then:.3g} then, {shift.median_now:.3g} now. "
            f"Stability index: {shift.stability_index:.3f} (over 0.25 is a large shift).",
            *self.notes,
        ]
        rows = [
            [
                f"{METRICS[each.promise.metric].title} {each.promise.operator} {percent(each.promise.bound)}",
                percent(rule.expected.get(each.promise.metric)),
                percent(each.observed),
                f"{each.cases:,}",
                f"{percent(each.low)} to {percent(each.high)}",
                each.verdict,
            ]
            for each in self.findings
        ]
        return "\n".join(lines), Grid(["promise", "expected", "now", "cases", "range", "verdict"] if rows else [], rows)


def _on_course(finding: Finding) -> bool:
    margin = (finding.observed or 0) - finding.promise.bound
    return margin >= 0 if finding.promise.operator == ">=" else margin <= 0


def judge(promise: Promise, curve: Curve, cutoff: float | None, breaking_risk: float) -> Finding:
    """Exact one-sided binomial tests in both directions. With weights, on the effective number of rows."""
    at, rows = curve.at(cutoff), curve.subject.rows
    yes, no = successes_and_failures(promise.metric, at)
    observed = yes / (yes + no) if yes + no else None
    if curve.tally.weighted and observed is not None:
        size = effective_size(promise.metric, at, squared_weights(curve, cutoff))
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


def roles_in(rule: RuleFile, names: Sequence[str], counts: str | None, weights: str | None) -> Roles:
    """How to take a table with these columns."""

    def if_there(name: str | None) -> str | None:
        return name if name and has_column(names, name) else None

    counts, weights = counts or if_there(rule.counts), weights or if_there(rule.weights)
    return Roles(rule.labels.column, rule.score, rule.labels.classes, rule.operator == "<=", counts, weights, "drop")


def check(rule: RuleFile, labelled: Curve | None, scored: Curve) -> Check:
    """`scored` has every row with a score, and `labelled` those that also have a label."""
    if not scored.subject.rows:
        raise CutwiseError("None of the rows can be scored, so there is nothing to check.")
    labelled = labelled if labelled and labelled.subject.rows else None
    then, now = rule.scores, summarise(scored, rule.cutoff)
    rates = (then.flag_rates, scored.table(then.marks).confusion.flag_rate)
    before, after = (np.maximum(np.diff([0, *each, 1]), 0.5 / (min(then.rows, now.rows) + 1)) for each in rates)
    stability = float(((after - before) * np.log(after / before)).sum())
    shift = Shift(then.flag_rate, now.flag_rate, then.median, now.median, stability)
    subject = (labelled or scored).subject
    notes = list(subject.notes)
    if subject.left_out.total:
        unscored = f"{counted(subject.left_out.total, 'row')} left out, having no score."
        notes.append(unscored if labelled is None else str(subject.left_out))
    if rule.weights and not subject.weights:
        notes.append(f"The rule was chosen with the weights {rule.weights!r}. Without them, these rows count alike.")
    at = labelled.at(rule.cutoff) if labelled else None
    risk = FALSE_ALARM_RISK / max(len(rule.promises), 2)
    findings = tuple(judge(promise, labelled, rule.cutoff, risk) for promise in rule.promises) if labelled else ()
    return Check(rule, subject.rows, subject.left_out.total, at, findings, shift, tuple(notes))
