"""The rule file. Whatever changes here must still open every earlier format."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from cutwise.core.errors import CutwiseError
from cutwise.core.labels import Classes
from cutwise.core.text import exactly
from cutwise.model.logistic import Model, Stored

FORMAT = 1
MOST_BYTES = 16 << 20

Share = Annotated[float, Meta(ge=0, le=1)]
Promised = Annotated[str, Meta(pattern=r"^(sensitivity|specificity|precision|npv|accuracy|flag_rate)\Z")]


class Labels(Stored, frozen=True):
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


class RuleFile(Stored, frozen=True):
    format: int
    score: str
    operator: Literal[">=", "<="]
    cutoff: float | None
    labels: Labels
    counts: str | None
    weights: str | None
    goal: str
    promises: Annotated[tuple[Promise, ...], Meta(min_length=1)]
    expected: dict[Promised, Share | None]
    scores: Scores
    model: Model | None

    def __post_init__(self) -> None:
        if self.model is not None and self.operator != ">=":
            raise ValueError("a model's operator is always >=")

    @property
    def sentence(self) -> str:
        flagging = "nobody" if self.cutoff is None else f"{self.score} {self.operator} {exactly(self.cutoff)}"
        return f"Rule: flag {flagging}, to find {self.labels.column} = {self.labels.positive}."


class _Versioned(msgspec.Struct):
    format: Annotated[int, Meta(ge=1)]


def encode(rule: RuleFile) -> bytes:
    return msgspec.json.format(msgspec.json.encode(rule), indent=2) + b"\n"


def decode(path: Path) -> RuleFile:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise CutwiseError(f"{path} is over {MOST_BYTES >> 20} MB, so it is no rule file. The rule comes first.")
        text = content.decode("utf-8-sig")
        if (version := msgspec.json.decode(text, type=_Versioned).format) > FORMAT:
            raise CutwiseError(
                f"{path} is a rule of format {version}, newer than this release's {FORMAT}. Upgrade cutwise."
            )
        return msgspec.json.decode(text, type=RuleFile)
    except OSError as error:
        raise CutwiseError(f"Cannot read the rule {path}: {error.strerror}.") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise CutwiseError(
            f"{path} is damaged or is not a rule file ({error}). Restore it, or save it again with --save."
        ) from None
