"""What a rule file holds."""

from datetime import date
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from cutwise.core.added import ACT, HELD_OUT
from cutwise.core.labels import Classes
from cutwise.core.metrics import METRICS, Confusion
from cutwise.core.sample import Subject
from cutwise.data.timing import timing_of
from cutwise.rule.policies import ActionGain, ExpectedGain, Policy
from cutwise.scoring.amounts import ActionValues, Amounts
from cutwise.scoring.effects import Effect
from cutwise.scoring.profiles import Profile
from cutwise.scoring.scorers import Scorer
from cutwise.scoring.stored import Share, Stored

FORMAT = 3

Prevalence = Annotated[float, Meta(gt=0, lt=1)]
Promised = Annotated[
    str, Meta(pattern=r"^(sensitivity|specificity|precision|npv|accuracy|flag_rate|review_rate|cost|value|gain)\Z")
]


class Labels(Stored, frozen=True, omit_defaults=True):
    """The column of outcomes, and its two values. With `rest`, every class but the positive one is negative.

    With follow-up in the columns `time`, a row is positive only if it has the positive value by the `horizon`.
    """

    column: str
    positive: str | bool | int | float
    negative: str | bool | int | float | None
    rest: bool = False
    time: Annotated[tuple[str, ...], Meta(max_length=2)] = ()
    horizon: Annotated[float, Meta(gt=0)] | None = None

    @classmethod
    def of(cls, subject: Subject) -> "Labels":
        classes, timing = subject.classes, subject.timing
        follow_up = (timing.columns, float(timing.horizon)) if timing else ((), None)
        return cls(subject.label, classes.positive, classes.negative, classes.rest, *follow_up)

    @property
    def outcome(self) -> str:
        """What the rule looks for, in words."""
        timing = timing_of(self.time, self.horizon)
        return f"{self.column} = {self.positive}{f' {timing.within}' if timing else ''}"

    @property
    def classes(self) -> Classes:
        return Classes(self.positive, self.negative, self.rest)


class Promise(Stored, frozen=True, omit_defaults=True):
    """A figure that a check judges: a share, a cost or value for each row, or the gain of each action.

    `bound` is what the data supported, and `asked` any limit that was asked for. The figure that is expected rested on
    so many effective `cases`. A floor that was guaranteed has none, as it is the floor itself that is promised. Money
    has the mean amount of each of the four outcomes in `cells`, and the variance within those in `scatter`. A promise
    for one `segment` has its own figure `then`.
    """

    metric: Promised
    operator: Literal[">=", "<="]
    bound: float
    asked: float | None
    cases: Annotated[float, Meta(gt=0)] | None = None
    cells: tuple[float, float, float, float] | None = None
    scatter: Annotated[float, Meta(ge=0)] = 0
    segment: str | None = None
    then: Share | None = None

    @property
    def is_share(self) -> bool:
        return self.metric not in ("cost", "value", "gain")

    @property
    def title(self) -> str:
        if self.metric == "review_rate":
            return "share reviewed"
        if self.metric == "gain":
            return "gain per action"
        if self.segment is not None:
            return f"{METRICS[self.metric].title}, {self.segment}"
        return METRICS[self.metric].title if self.is_share else f"{self.metric} per row"


class Scores(Stored, frozen=True):
    """Round bounds on the scores, their rough quantiles, and the share of rows that each would flag as a cut-off."""

    rows: Annotated[int, Meta(ge=0)]
    flag_rate: Share
    low: float
    high: float
    median: float
    marks: tuple[float, ...]
    flag_rates: tuple[Share, ...]

    def __post_init__(self) -> None:
        if len(self.marks) != len(self.flag_rates):
            raise ValueError("marks and flag_rates differ in length")


class Record(Stored, frozen=True, kw_only=True):
    """What a rule was chosen on and for, and what it promised."""

    labels: Labels
    counts: str | None
    weights: str | None
    goal: str
    promises: tuple[Promise, ...]
    expected: dict[Promised, float | None]
    scores: Scores


class Sampled(Stored, frozen=True):
    """The rows that a rule was made on, where they stood for a population of another prevalence."""

    prevalence: Prevalence
    scores: Scores


class Area(Stored, frozen=True):
    """An AUC, and how far its 95% interval reaches either way."""

    value: float
    margin: float


class RuleFile(Record, frozen=True, kw_only=False):
    """A rule: a scorer and a policy, with their record, and a profile of each column that the scorer reads.

    The record is of a population with this `prevalence`. `command` would make the rule again on other rows. A rule
    that was chosen on an experiment has the values of its `action`, and promises at most the gain.
    """

    format: int
    scorer: Scorer
    policy: Policy
    profiles: dict[str, Profile]
    prevalence: Prevalence | None
    sampled: Sampled | None = None
    amounts: Amounts | None = None
    cluster: tuple[str, ...] | None = None
    made: date | None = None
    auc: Area | None = None
    command: str | None = None
    action: ActionValues | None = None

    def __post_init__(self) -> None:
        of_the_gain = [each.metric == "gain" for each in self.promises]
        if of_the_gain not in ([], [True]) if self.action else any(of_the_gain) or not self.promises:
            raise ValueError("the promises are missing, or do not suit the kind of rule")
        for promise in self.promises:
            expected = self.expected.get(promise.metric)
            if promise.segment is not None and promise.segment not in self.policy.named_cutoffs:
                raise ValueError(f"the policy has no segment {promise.segment}")
            if promise.cases and expected is None:
                raise ValueError(f"no {promise.metric} is expected")
            if promise.is_share and not (0 <= promise.bound <= 1 and 0 <= (expected or 0) <= 1):
                raise ValueError(f"{promise.metric} must be from 0 to 1")
            rates = (self.expected.get("sensitivity"), self.expected.get("specificity"), self.prevalence)
            if promise.metric in ("cost", "value") and (not self.pricing or None in (promise.cells, *rates)):
                raise ValueError(f"a promised {promise.metric} needs its amounts, and the rates that they apply to")

    @property
    def pricing(self) -> Amounts | None:
        """The amounts, which a policy that decides by them holds itself."""
        return self.policy.amounts if isinstance(self.policy, ExpectedGain) else self.amounts

    @property
    def features(self) -> tuple[Effect, ...]:
        """One for each column that a decision reads."""
        return tuple({each.column: each for each in (*self.policy.features, *self.scorer.features)}.values())

    @property
    def inputs(self) -> list[str]:
        return [each.column for each in self.features]

    @property
    def columns_of_a_check(self) -> list[str]:
        """The other columns that a check reads, if the table has them."""
        amounts = [feature.column for each in (self.pricing, self.action) if each for feature in each.features]
        return [
            each
            for each in (
                self.labels.column,
                *self.labels.time,
                self.counts,
                self.weights,
                *(self.cluster or ()),
                *amounts,
                HELD_OUT,
                ACT,
            )
            if each
        ]

    @property
    def cutoff(self) -> float | None:
        """That of a policy which has just one."""
        return getattr(self.policy, "cutoff", None)

    def with_missing(self, codes: tuple[float, ...]) -> "RuleFile":
        """The same rule, with more numbers that stand for a missing value."""
        policy, amounts = self.policy, self.pricing and self.pricing.with_missing(codes)
        if isinstance(policy, ExpectedGain):
            effects = tuple(replace(each, codes=dict.fromkeys(codes, 0.0) | each.codes) for each in policy.effects)
            policy, amounts = replace(policy, amounts=amounts, effects=effects), None
        action = self.action and self.action.with_missing(codes)
        if isinstance(policy, ActionGain):
            policy = replace(policy, values=policy.values.with_missing(codes))
        return replace(self, scorer=self.scorer.with_missing(codes), policy=policy, amounts=amounts, action=action)

    @property
    def sampled_prevalence(self) -> float | None:
        return self.sampled.prevalence if self.sampled else None

    def confusion_then(self, sampled_at: float | None) -> Confusion:
        """The expected shares of the four outcomes: in the population, or in a sample that stands for it."""
        share, found, cleared = (
            sampled_at or self.prevalence,
            self.expected["sensitivity"],
            self.expected["specificity"],
        )
        assert share is not None
        assert found is not None
        assert cleared is not None
        counts = share * found, (1 - share) * (1 - cleared), share * (1 - found), (1 - share) * cleared
        return Confusion(*counts, self.prevalence if sampled_at else None)

    @property
    def sentence(self) -> str:
        condition = self.policy.condition(self.scorer)
        if not self.action:
            return f"Rule: flag {condition}, to find {self.labels.outcome}."
        if self.promises:
            return f"Rule: flag {condition}, where the action pays, judged by {self.labels.outcome}."
        return f"Rule: flag {condition}. No experiment has shown that acting on this rule's flags pays."


class RuleSet(Stored, frozen=True):
    """A rule for each of many labels."""

    format: int
    rules: Annotated[dict[str, RuleFile], Meta(min_length=1)]
