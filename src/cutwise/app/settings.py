"""What the user has entered, which is all in the page's address, and what it means to the library."""

import math
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlencode

from werkzeug.datastructures import MultiDict

from cutwise.app.controls import READING, FieldError
from cutwise.core.goals import GoalLike, Value
from cutwise.study.recipe import Recipe
from cutwise.study.request import Request

DEFAULTS = {
    "goal": "balance",
    "find": "90",
    "cutoff": "0.5",
    "rule_out": "90",
    "rule_in": "90",
    "outcome_sign": "costs",
    "reasons": "3",
    "format": "xlsx",
}
COLUMN_CONTROLS = ("time", "time_end", "treated", "by", "weights", "cluster", "score", "label")
USES = ("numbers", "categories", "ignore")
"""How the user may have a model use a column. The control "use" holds items such as "ignore:tenure"."""
CAPACITIES = {"capacity": "capacity", "money": "money_capacity", "campaign": "action_capacity"}
"""For each goal that can limit the number of rows, the control that does so."""
HOLDOUT = 0.1
CONFIDENCE = 0.95

Arguments = dict[str, Any]


@dataclass(frozen=True)
class Settings:
    """The text of each control, by its name. One that is unticked or empty is absent."""

    fields: MultiDict[str, str]

    def __getitem__(self, name: str) -> str:
        return self.fields.get(name) or DEFAULTS.get(name, "")

    def changed(self, **changes: str | list[str]) -> "Settings":
        kept = {name: texts for name, texts in self.fields.lists() if name not in changes}
        return Settings(MultiDict(kept | {name: each for name, each in changes.items() if each}))

    @property
    def query(self) -> str:
        return urlencode(list(self.fields.items(multi=True)))

    @property
    def columns(self) -> dict[str, str]:
        """The column that each control names."""
        return {name: self[name] for name in COLUMN_CONTROLS}

    def number(self, name: str) -> float:
        try:
            number = float(self[name])
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise FieldError(name, "Type a number here to see the result.")
        return int(number) if number.is_integer() and abs(number) < 2**53 else number

    def whole_number(self, name: str) -> int | None:
        """None if the control is empty."""
        if not self[name]:
            return None
        number = self.number(name)
        if not isinstance(number, int) or number < 0:
            raise FieldError(name, "Type a whole number, 0 or more.")
        return number

    def _amount(self, name: str) -> float:
        if self.number(name) < 0:
            raise FieldError(name, "Type the amount without a minus sign.")
        return self.number(name)

    def _share(self, name: str) -> float:
        if not 1 <= self.number(name) <= 100:
            raise FieldError(name, "Type a percentage from 1 to 100, such as 90.")
        return float(f"{self.number(name)}e-2")

    def _items(self, name: str) -> list[str]:
        return [each.strip() for each in self[name].split(",") if each.strip()]

    def use_of(self, column: str) -> str | None:
        """How the user wants a model to use a column."""
        return next((use for use in USES if f"{use}:{column}" in self.fields.getlist("use")), None)

    def _used_as(self, use: str) -> list[str]:
        """The columns that a model is to use in this way, apart from any that have another purpose."""
        taken = [self["label"], self["weights"], self["cluster"], *self._time_columns]
        taken += [self["treated"]] if self["goal"] == "campaign" else []
        named = (each.partition(":") for each in self.fields.getlist("use"))
        return [column for kind, _, column in named if kind == use and column not in taken]

    @property
    def _time_columns(self) -> list[str]:
        return [self[name] for name in ("time", "time_end") if self[name] and self["time"]]

    def reading(self, file: str = "table") -> Arguments:
        """The arguments of `read` for the file in a control. A test file shares the main table's, as in the command."""
        prefix = "" if file == "test" or self[file] == self["table"] else f"{file}_"
        return _given({name: self[prefix + name] for name in READING})

    @property
    def of_the_curve(self) -> Arguments:
        """The arguments of `roc`, or without a score those of `fit`."""
        arguments: Arguments = {name: self[name] for name in ("positive", "cluster", "weights")}
        arguments |= {"missing": self._codes or "drop", "treated": self.treated}
        if self["time"]:
            taken_on = [self["time_taken"]] if self["time_taken"] and self["time_end"] else []
            arguments |= {"time": [*self._time_columns, *taken_on], "horizon": self.number("horizon")}
        if self["score"]:
            return _given(
                arguments | {"lower_is_positive": bool(self["lower_is_positive"]), "levels": self._items("levels")}
            )
        arguments |= {use: self._used_as(use) for use in USES}
        if self["points"]:
            arguments |= {"points": True, **{name: self.whole_number(name) for name in ("max_points", "max_features")}}
        return _given(arguments)

    @property
    def _codes(self) -> list[float]:
        try:
            return list(map(float, self._items("missing")))
        except ValueError:
            raise FieldError("missing", "Type numbers with commas between them, such as -999, 9999.") from None

    @property
    def treated(self) -> str | None:
        if self["goal"] != "campaign":
            return None
        if not self["treated"]:
            raise FieldError("treated", "Pick the column that says who got the action.")
        controls = f" vs {self['control_value']}" if self["control_value"] else ""
        return f"{self['treated']}={self['treated_value']}{controls}" if self["treated_value"] else self["treated"]

    @property
    def of_the_choice(self) -> tuple[GoalLike | None, Arguments]:
        """The goal, and the other arguments of `choose`."""
        goal, arguments = self._goal()
        if "cutoff" in arguments and self["per"] and self["by"]:
            raise FieldError("per", "You gave one cut-off for all rows. Untick this box, or pick another goal.")
        return goal, _given(arguments | {"per": self["per"] and self["by"]})

    def _goal(self) -> tuple[GoalLike | None, Arguments]:
        match self["goal"]:
            case "find":
                return "specificity", {"at_least": {"sensitivity": self._share("find")}, **self._sure("confidence")}
            case "capacity":
                self.number("capacity")
                return "sensitivity", self._at_most()
            case "money":
                return self._value(), self._at_most()
            case "cutoff" if self["review_cutoff"]:
                return None, {"cutoff": [self.number("review_cutoff"), self.number("cutoff")]}
            case "cutoff":
                return self._value() if self["hit"] and self["alarm"] else None, {"cutoff": self.number("cutoff")}
            case "zone":
                out, within = {"sensitivity": self._share("rule_out")}, {"specificity": self._share("rule_in")}
                return None, {"rule_out": out, "rule_in": within, **self._sure("zone_confidence")}
            case "campaign":
                outcome = self._amount("outcome") * (1 if self["outcome_sign"] == "earns" else -1)
                return Value(outcome=outcome, action=-self._amount("action")), self._at_most()
        return None, {}

    def _value(self) -> Value:
        return Value(tp=self._amount("hit"), fp=-self._amount("alarm"))

    def _sure(self, name: str) -> Arguments:
        return {"confidence": CONFIDENCE} if self[name] else {}

    def _at_most(self) -> Arguments:
        most = self.whole_number(CAPACITIES[self["goal"]])
        return {} if most is None else {"at_most": {"flagged": most}}

    @property
    def capacity_of_the_goal(self) -> int | None:
        """The most rows that the goal allows, which is also the room on a list unless the user says otherwise."""
        control = CAPACITIES.get(self["goal"])
        return self.whole_number(control) if control and not self["rule"] else None

    @property
    def by(self) -> tuple[str, ...]:
        return (self["by"],) if self["by"] and not self["per"] else ()

    @property
    def curve_key(self) -> object:
        """All that the curve depends on."""
        return self["label"], self["score"], self.of_the_curve

    @property
    def choice_key(self) -> object:
        """All that the choice depends on."""
        return self.curve_key, self.of_the_choice, self.by

    @property
    def curve_request(self) -> Request:
        """A request without the goal, which is enough for its curve."""
        return Request(
            label=self["label"], score=self["score"] or None, recipe=Recipe.of(None), options=self.of_the_curve
        )

    @property
    def request(self) -> Request:
        request, (goal, arguments) = self.curve_request, self.of_the_choice
        return replace(request, recipe=Recipe.of(goal, **arguments), by=self.by)


def _given(arguments: Arguments) -> Arguments:
    return {
        name: each
        for name, each in arguments.items()
        if each is not None and each is not False and each not in ("", [])
    }
