"""Whether a rule still does on new rows what it was chosen for."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from cutwise.core.added import ACT, HELD_OUT
from cutwise.core.columns import Subset, has_column
from cutwise.core.errors import CutwiseError
from cutwise.core.metrics import Confusion
from cutwise.core.sample import Roles
from cutwise.core.segments import positions_by_segment
from cutwise.core.wording import rules as wording
from cutwise.core.wording.follow_up import another_horizon
from cutwise.core.wording.note import Note
from cutwise.data.curves import collected
from cutwise.data.frames import names_of
from cutwise.data.segmenting import By, groupings, segment_column, segmenting
from cutwise.rule import advice, diagnosis
from cutwise.rule.campaign import WEIGHT, Campaign, untouched_rows
from cutwise.rule.deciding import flags_of
from cutwise.rule.evidence import Evidence
from cutwise.rule.format import Area, RuleFile
from cutwise.rule.gain_checking import Earned, gain_by_period, gain_of, judge_gain
from cutwise.rule.judging import Finding, Verdict, breaking_risk, deciding, judge, worst
from cutwise.rule.monitoring import Period, latest_run, monitor
from cutwise.rule.observing import Observed, observed_so_far, table_of, without_labels
from cutwise.rule.outcome import Decided, Outcome
from cutwise.rule.shift import Move, Shift, moved_amounts, moves_of, shift_of, terms_of_moves
from cutwise.rule.survey import Countable, Surveyor
from cutwise.scoring.scorers import log_odds
from cutwise.shown import Shown
from cutwise.stats.money import rests_on_few_rows

SMALL_DECAY = 0.02


@dataclass(frozen=True)
class Segment:
    """What a rule did on the `rows` of one segment. Without labels there is no `outcome`."""

    column: str
    name: str
    rows: int
    flag_rate: float | None
    outcome: Outcome | None


@dataclass(frozen=True, repr=False)
class Check(Shown):
    """How a rule did on new rows. Without labels there are no findings, and the verdict is None.

    Attributes:
        findings: For each promise, its figure `then`, its alert level or `limit`, what is `observed`, a `verdict`.
        shift: The share flagged, the median score, the prevalence and the precision, then and now.
        moves: A model's features, from the one that has moved its scores most.
        periods: With a column of periods, each one's `name`, `findings` and `verdict`.
        segments: With `by`, each one's `name`, `rows` and `outcome`. The promises are for all rows, not for these.
        auc: For a broken rule, the AUC of the rows on which it is broken.
        only: "flagged" or "unflagged", if only those rows have outcomes. Then just their precision or NPV is judged.
        looks_like_a_campaign: Whether it is broken although only the flagged rows' outcomes have changed.
        campaign: With a control group, the `effect` of the action. The rule is then judged on the untreated rows.
    """

    rule: RuleFile
    rows: int
    left_out: int
    tolerance: float
    confusion: Confusion | None
    findings: tuple[Finding, ...]
    shift: Shift
    moves: tuple[Move, ...]
    periods: tuple[Period, ...]
    has_uneven_labels: bool
    notes: tuple[Note, ...]
    _: KW_ONLY
    segments: tuple[Segment, ...] = ()
    auc: Area | None = None
    are_own_rows: bool = False
    only: diagnosis.Side | None = None
    looks_like_a_campaign: bool = False
    campaign: Campaign | None = None

    @property
    def latest_findings(self) -> tuple[Finding, ...]:
        """Those that the verdict is about: the latest period's, or else those of all the rows."""
        run = latest_run(self.periods)
        return run[-1].findings if run else self.findings

    @property
    def verdict(self) -> Verdict | None:
        """The worst of the findings: "broken", "too early" or "holds". By period, it is the latest period's."""
        return "too early" if self.campaign and not self.campaign.seems_random else worst(self.latest_findings)

    @property
    def broken_since(self) -> str | None:
        """The period from which the rule has been broken, if it is."""
        return latest_run(self.periods)[0].name if self.periods and self.verdict == "broken" else None

    @property
    def more_rows(self) -> int | None:
        """About how many more labelled rows would give a verdict. None if there is one, or no telling."""
        if self.verdict != "too early":
            return None
        open_findings = [each for each in deciding(self.latest_findings) if each.verdict == "too early"]
        failing = [each.more_rows for each in open_findings if each.more_rows and each.is_past_its_limit]
        needed = [each.more_rows or 0 for each in open_findings]
        return min(failing) if failing else max(needed) if needed and all(needed) else None

    @property
    def has_decayed(self) -> bool:
        """Whether a broken rule's AUC has fallen by enough to matter, and beyond chance."""
        then, now = self.rule.auc, self.auc
        return bool(then and now and then.value - now.value > max(math.hypot(then.margin, now.margin), SMALL_DECAY))

    @property
    def sentence(self) -> str:
        """The verdict in words."""
        return advice.headline(self)

    @property
    def next_step(self) -> str:
        """What to do: keep the rule, wait for more rows, choose the cut-off again, or refit the model."""
        return advice.next_step(self)


def segments_of(rule: RuleFile, roles: Roles, source: Any, by: By) -> Iterator[Segment]:
    """What the rule did in each segment of some columns. A lazy frame's columns are loaded for this."""
    names = names_of(source)
    for columns in groupings(by, names):
        wanted = segmenting(columns, names)
        needed = [*roles.columns, *rule.inputs, *rule.columns_of_a_check, *(each.column for each in wanted)]
        table = collected(source, [name for name in needed if name and has_column(names, name)])
        column, segments = segment_column(table, wanted, roles.label if has_column(names, roles.label) else None)
        for name, rows in zip(segments.values, positions_by_segment(segments.codes, len(segments.values)), strict=True):
            if len(rows):
                seen = observed_so_far(table_of(Subset(table, rows)), rule, roles)
                decided = Decided(seen.decided, sums=seen.takings) if seen.decided else None
                outcome = Outcome.of(decided, rule.pricing, None, None) if decided else None
                yield Segment(column, name, len(rows), seen.flag_rate, outcome)


def check(
    rule: RuleFile,
    rows: Countable,
    observed: Observed,
    periods: Mapping[str, Observed],
    latest: Countable | None,
    tolerance: float,
    rules: int = 1,
    campaign: Campaign | None = None,
) -> Check:
    """A rule among several `rules` has its share of the risk of a false alarm. `latest` is the last period."""
    if not observed.scored.subject.rows:
        raise CutwiseError("None of the rows can be scored, so there is nothing to check.")
    is_sampled = _is_sampled(rule, observed)
    prevalence = rule.prevalence if is_sampled else None
    evidence, risk = Evidence.of(rule, observed, prevalence), breaking_risk(rule) / rules
    is_a_list = observed.scored.subject.weights == WEIGHT
    only = diagnosis.only_side(rule, observed, evidence, is_a_list=is_a_list) if evidence else None
    rule = diagnosis.promising_for(rule, only) if only else rule

    def usable(found: Evidence | None) -> Evidence | None:
        return found.of_the_labelled_decisions if found and only else found

    evidence = usable(evidence)
    at = evidence.estimate if evidence and not only else None
    evidences = {name: usable(Evidence.of(rule, each, prevalence)) for name, each in periods.items()}
    by_period = [
        (name, (each.decided or each.scored).subject.rows, each.flag_rate, evidences[name])
        for name, each in periods.items()
    ]
    subject = (observed.decided or observed.scored).subject
    surveyor = _surveyed(rule, rows)
    changes = _changes(surveyor)
    if latest and not changes:  # A column that changed of late may not yet have changed in most rows.
        changes = list(map(wording.in_the_last_period, _changes(_surveyed(rule, latest))))
    found = Check(
        rule,
        subject.rows,
        subject.left_out.total,
        tolerance,
        at,
        tuple(judge(rule, promise, evidence, tolerance, risk) for promise in rule.promises) if evidence else (),
        shift_of(rule, observed, at, is_sampled=is_sampled),
        () if is_sampled else moves_of(rule, surveyor.counts),
        tuple(monitor(rule, by_period, evidence, tolerance)),
        bool(evidence and evidence.is_uneven),
        (
            *subject.notes,
            *changes,
            *_notes(rule, observed, periods, evidence, is_sampled),
        ),
        are_own_rows=diagnosis.are_own_rows(rule, observed),
        only=only,
        campaign=campaign,
    )
    if found.verdict != "broken" or only or evidence is None:
        return found
    run = [each.name for each in latest_run(found.periods)]
    recent = evidence.pooling(list(filter(None, map(evidences.get, run)))) if run else evidence
    auc = diagnosis.mean_auc([each.ranking() for each in [periods[name] for name in run] or [observed]])
    return replace(
        found,
        auc=auc,
        looks_like_a_campaign=not (is_sampled or is_a_list) and diagnosis.only_the_flagged_changed(rule, recent),
    )


def check_action(
    rule: RuleFile,
    source: Any,
    roles: Roles,
    treated: str | None,
    values: Mapping[str, float] | None,
    period: str | None,
    by: By,
    tolerance: float,
) -> Check:
    """The check of a rule that was chosen on an experiment. Without a control group there is no verdict."""
    names = names_of(source)
    table, unlabelled = collected(source, names), without_labels(roles, names)
    scored = table_of(table)
    found = check(rule, scored.rows, scored.observed(rule, unlabelled), {}, None, tolerance)
    found = replace(found, segments=tuple(segments_of(rule, unlabelled, table, by)))
    treated = treated or (ACT if has_column(names, ACT) and has_column(names, HELD_OUT) else None)
    if treated is None or not has_column(names, roles.label):
        return found
    flagged = Subset(table, np.flatnonzero(flags_of(rule, table)))
    campaign = untouched_rows(rule, flagged, roles, treated, period, values)[2] if len(flagged) else None
    roles = replace(roles, treated=treated)
    earned = Earned.of(gain_of(rule, table, roles)) if rule.promises else None
    return replace(
        found,
        campaign=campaign,
        findings=(judge_gain(rule, earned, tolerance),) if earned else (),
        periods=gain_by_period(rule, table, roles, period, tolerance) if period and earned else (),
    )


def _surveyed(rule: RuleFile, rows: Countable) -> Surveyor:
    surveyor = Surveyor(rule, examples=False)
    surveyor.add(rows, terms_of_moves(rule, rows))
    return surveyor


def _changes(surveyor: Surveyor) -> list[Note]:
    return [*surveyor.survey.changes, *surveyor.survey.shifts, *moved_amounts(surveyor.rule, surveyor.counts)]


def _is_sampled(rule: RuleFile, observed: Observed) -> bool:
    """Whether the rows are nearer in prevalence to the sample that a rule was made on than to its population."""
    decided = observed.decided
    if not (rule.sampled and rule.prevalence and decided and decided.has_both_classes):
        return False
    now = log_odds(decided.positives / (decided.positives + decided.negatives))
    return abs(now - log_odds(rule.sampled.prevalence)) < abs(now - log_odds(rule.prevalence))


def _notes(
    rule: RuleFile, observed: Observed, periods: Mapping[str, Observed], evidence: Evidence | None, is_sampled: bool
) -> Iterator[Note]:
    scored, decided = observed.scored.subject, observed.decided
    if decided and decided.subject.left_out.total:
        yield decided.subject.left_out.note
    if decided and (timing := decided.subject.timing):
        yield from (note for note in decided.notes if note.code in ("followed_up", "censoring_assumed"))
        yield from [another_horizon(rule.labels.horizon, timing.horizon)] * (timing.horizon != rule.labels.horizon)
    if evidence and evidence.is_uneven:
        yield wording.uneven_labels(*evidence.labelled_shares.tolist())
    if decided and decided.cluster_note:
        yield decided.cluster_note
    if scored.left_out.total:
        yield wording.unscored_are_unflagged(scored.left_out.total)
    takings, pricing = observed.takings, rule.pricing
    if takings is not None and pricing and pricing.columns and rests_on_few_rows(takings, scored.rows):
        yield wording.total_rests_on_few_rows(pricing.kind, [each.column for each in pricing.features])
    if rule.weights and not scored.weights:
        yield wording.weights_missing(rule.weights)
    if rule.cluster and decided and decided.subject.cluster is None:
        yield wording.subjects_missing(" and ".join(rule.cluster))
    if rule.sampled and rule.prevalence:
        yield wording.compared_population(rule.prevalence, rule.sampled.prevalence, is_sampled)
    undated = scored.rows - sum(each.scored.subject.rows for each in periods.values())
    if periods and undated:
        yield wording.without_a_period(undated)
