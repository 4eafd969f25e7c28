"""What a rule file holds."""

from typing import Annotated, Literal

from msgspec import Meta

from cutwise.core.labels import Classes
from cutwise.rule.policies import Policy
from cutwise.scoring.profiles import Profile
from cutwise.scoring.scorers import Scorer
from cutwise.scoring.stored import Share, Stored

FORMAT = 2

Promised = Annotated[str, Meta(pattern=r"^(sensitivity|specificity|precision|npv|accuracy|flag_rate)\Z")]


class Labels(Stored, frozen=True):
    """The column of outcomes, and its two values."""

    column: str
    positive: str | bool | int | float
    negative: str | bool | int | float | None

    @property
    def classes(self) -> Classes:
        return Classes(self.positive, self.negative)


class Promise(Stored, frozen=True):
    """A bound that the data supported when the rule was made, and the limit that was `asked` for, if any."""

    metric: Promised
    operator: Literal[">=", "<="]
    bound: Share
    asked: float | None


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
    promises: Annotated[tuple[Promise, ...], Meta(min_length=1)]
    expected: dict[Promised, Share | None]
    scores: Scores


class RuleFile(Record, frozen=True, kw_only=False):
    """A rule: a scorer and a policy, with their record, and a profile of each column that the scorer reads."""

    format: int
    scorer: Scorer
    policy: Policy
    profiles: dict[str, Profile]

    @property
    def sentence(self) -> str:
        return (
            f"Rule: flag {self.policy.condition(self.scorer)}, to find {self.labels.column} = {self.labels.positive}."
        )
