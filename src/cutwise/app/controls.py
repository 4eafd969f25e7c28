"""The app's controls by name, and which of them a message from the library is about."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from cutwise.core.errors import CutwiseError
from cutwise.core.follow_up import TooEarlyError
from cutwise.core.wording.options import flag_of

READING = {"sheet": "Sheet", "sep": "Separator", "decimal": "Decimal mark", "encoding": "Encoding"}
"""The settings for reading the main table. Those of a later file start with that file's control, as in new_sheet."""
SCREENS = {
    "columns": {
        "table": "File",
        **READING,
        "label": "Outcome column",
        "positive": "Outcome to look for",
        "score": "Score",
        "lower_is_positive": "Low scores mean high risk",
        "use": "Use it as",
        "cluster": "Customer or patient column",
        "weights": "Sampling weights",
        "missing": "Codes for a missing value",
        "levels": "Order of a score in words",
    },
    "result": {
        "goal": "Goal",
        "find": "Percent to find",
        "confidence": "Guarantee this on new data",
        "capacity": "Most rows to flag",
        "hit": "A found positive earns",
        "alarm": "A false alarm costs",
        "money_capacity": "Flag at most",
        "cutoff": "Flag from",
        "review_cutoff": "Review from",
        "rule_out": "Sensitivity to rule out, %",
        "rule_in": "Specificity to rule in, %",
        "zone_confidence": "Guarantee this on new data",
        "treated": "Who got the action",
        "treated_value": "Value for the treated",
        "control_value": "Value for the controls",
        "outcome_sign": "Each positive outcome",
        "outcome": "Size of that loss or gain",
        "action": "Each action costs",
        "action_capacity": "Act on at most",
        "by": "Segment column",
        "per": "Give each segment its own cut-off",
        "points": "Make a scorecard",
        "max_points": "Highest total",
        "max_features": "Most columns",
        "time": "Follow-up time, or start date",
        "time_end": "End date",
        "time_taken": "Date of the data",
        "horizon": "Horizon",
        "test": "Test file",
    },
    "take": {"dialect": "Database"},
    "use": {
        "rule": "Rule",
        "new": "New rows",
        **{f"new_{name}": title for name, title in READING.items()},
        "list_capacity": "Room on the list",
        "reasons": "Reasons for each row",
        "holdout": "Hold back a random 10% as a control group",
        "force": "Go on although a column has changed",
        "format": "Format",
    },
    "check": {
        "rule": "Rule",
        "outcomes": "Rows with their outcomes",
        **{f"outcomes_{name}": title for name, title in READING.items()},
        "outcomes_treated": "Who got the action",
        "outcomes_label": "Column with the outcomes",
        "period": "Month or period column",
    },
}
"""The title of each control, by the screen that has it."""
TITLES = {name: title for controls in SCREENS.values() for name, title in controls.items()}
_OPTIONS = dict.fromkeys(("ignore", "numbers", "categories", "features"), "use")
_OPTIONS |= {"at_least": "find", "at_most": "capacity"}
"""The library's options whose control has another name."""


class FieldError(CutwiseError):
    """A fault that is shown beside a `control`."""

    def __init__(self, control: str, message: str) -> None:
        super().__init__(message)
        self.control = control


def control_for(option: str, value: object) -> str:
    """What the library's messages call one of its options, while the app runs."""
    control = _OPTIONS.get(option, option)
    if control not in TITLES:
        return f"the command line's {flag_of(option)}"
    if option == "treated" and "=" in str(value):
        return f"the settings “{TITLES['treated_value']}” and “{TITLES['control_value']}”"
    if option == "ignore":
        return f"the setting “Leave out”{f' for {_listed(value)}' if value else ''}"
    return f"the setting “{TITLES[control]}”{f' ({_listed(value)})' if isinstance(value, str | list) else ''}"


def _listed(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


@contextmanager
def blaming(control: str, columns: Mapping[str, str] | None = None) -> Iterator[None]:
    """Show an error beside the control whose column or title it names, and otherwise beside this one.

    A title is looked for on this control's own screen first, as several screens have a "Sheet".
    """
    try:
        yield
    except FieldError:
        raise
    except TooEarlyError as error:
        raise FieldError("horizon" if "time" in (columns or {}) else control, str(error)) from None
    except CutwiseError as error:
        neighbours = next(each for each in SCREENS.values() if control in each)
        signs = [(name, repr(column)) for name, column in (columns or {}).items() if column]
        signs += [(name, f"“{title}”") for name, title in (*neighbours.items(), *TITLES.items())]
        raise FieldError(next((name for name, sign in signs if sign in str(error)), control), str(error)) from None
