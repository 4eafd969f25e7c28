"""Rule files on disk. A file of any earlier format opens as one of the present format."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from cutwise.core.errors import CutwiseError
from cutwise.rule.format import FORMAT, Promise, Record, RuleFile, RuleSet
from cutwise.rule.policies import Cutoff
from cutwise.scoring.effects import Category, Slope
from cutwise.scoring.scorers import Model, ScoreColumn
from cutwise.scoring.stored import Stored
from cutwise.stats.interval import z_for

MOST_BYTES = 16 << 20


class _Versioned(msgspec.Struct):
    format: Annotated[int, Meta(ge=1)]
    rules: msgspec.Raw = msgspec.Raw()


class _Model1(Stored, frozen=True):
    intercept: float
    features: tuple[Slope | Category, ...]


class _Format1(Record, frozen=True):
    format: int
    score: str
    operator: Literal[">=", "<="]
    cutoff: float | None
    model: _Model1 | None

    def __post_init__(self) -> None:
        if self.model is not None and self.operator != ">=":
            raise ValueError("a model's operator is always >=")
        shares = [*self.expected.values(), *(each.bound for each in self.promises)]
        if not all(each.is_share for each in self.promises) or not all(0 <= (each or 0) <= 1 for each in shares):
            raise ValueError("what is promised and expected must be shares from 0 to 1")


def _from_format_1(text: str) -> RuleFile:
    """Its features have no effect for a blank or an unseen level, so such rows still get no decision."""
    old = msgspec.json.decode(text, type=_Format1)
    model = old.model and Model(old.score, old.model.intercept, old.model.features)
    record = {name: getattr(old, name) for name in Record.__struct_fields__}
    record["promises"] = tuple(_with_cases(each, old.expected.get(each.metric)) for each in old.promises)
    scorer = model or ScoreColumn(old.score, old.operator)
    return RuleFile(FORMAT, scorer, Cutoff(old.cutoff), {}, _prevalence(old.expected), **record)


def _with_cases(promise: Promise, expected: float | None) -> Promise:
    """Format 1 has the end of a Wilson interval, from which the number of cases follows, unless it has a guarantee."""
    if expected is None or promise.bound in (promise.asked, expected) or not 0 < promise.bound < 1:
        return promise
    cases = z_for(0.95) ** 2 * promise.bound * (1 - promise.bound) / (expected - promise.bound) ** 2
    return msgspec.structs.replace(promise, cases=cases)


def _prevalence(expected: dict[str, float | None]) -> float | None:
    flagged, found, cleared = (expected.get(name) for name in ("flag_rate", "sensitivity", "specificity"))
    if flagged is None or found is None or cleared is None or abs(found + cleared - 1) < 1e-6:
        return None
    share = (flagged + cleared - 1) / (found + cleared - 1)
    return share if 0 < share < 1 else None


def _from_format_2(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 2 had one column of subjects, and bounds on each amount that no longer play a part."""
    for rule in fields["rules"].values() if "rules" in fields else [fields]:
        rule["format"] = FORMAT
        rule["cluster"] = [rule["cluster"]] if rule.get("cluster") else None
        for amounts in filter(None, (rule.get("amounts"), rule["policy"].get("amounts"))):
            for column in amounts.get("columns", {}).values():
                del column["low"], column["high"]
    return fields | {"format": FORMAT}


def encode(rule: RuleFile | RuleSet) -> bytes:
    return msgspec.json.format(msgspec.json.encode(rule), indent=2) + b"\n"


def decode(path: Path) -> RuleFile | RuleSet:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise CutwiseError(f"{path} is over {MOST_BYTES >> 20} MB, so it is no rule file. The rule comes first.")
        text = content.decode("utf-8-sig")
        outline = msgspec.json.decode(text, type=_Versioned)
        version = outline.format
        if version > FORMAT:
            raise CutwiseError(
                f"{path} is a rule of format {version}, newer than this release's {FORMAT}. Upgrade cutwise."
            )
        if version == 1:
            return _from_format_1(text)
        fields = msgspec.json.decode(text)
        fields = _from_format_2(fields) if version == 2 else fields
        if outline.rules:
            return msgspec.convert(fields, RuleSet, str_keys=True)
        return msgspec.convert(fields, RuleFile, str_keys=True)
    except OSError as error:
        raise CutwiseError(f"Cannot read the rule {path}: {error.strerror}.") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError, KeyError, TypeError, AttributeError) as error:
        raise CutwiseError(
            f"{path} is damaged or is not a rule file ({error}). Restore it, or save it again."
        ) from None
