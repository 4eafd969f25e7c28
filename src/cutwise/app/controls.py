"""The app's controls by name, and which of them a message from the library is about."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from cutwise.core.errors import CutwiseError
from cutwise.core.follow_up import TooEarlyError
from cutwise.core.wording.options import flag_of

SCREENS = {
    "columns": {
        "table": "File",
        "sheet": "Sheet",
        "sep": "Separator",
        "decimal": "Decimal mark",
        "encoding": "Encoding",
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
        "list_capacity": "Room on the list",
        "reasons": "Reasons for each row",
        "holdout": "Hold back a random 10% as a control group",
        "force": "Go on although a column has changed",
        "format": "Format",
    },
    "check": {
        "rule": "Rule",
        "outcomes": "Rows with their outcomes",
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
    """Show an error beside the control whose column or title it names, and otherwise beside this one."""
    try:
        yield
    except FieldError:
        raise
    except TooEarlyError as error:
        raise FieldError("horizon" if columns else control, str(error)) from None
    except CutwiseError as error:
        signs = {name: f"“{title}”" for name, title in TITLES.items()}
        of_columns = ((name, repr(column)) for name, column in (columns or {}).items() if column)
        named = (name for name, sign in (*of_columns, *signs.items()) if sign in str(error))
        raise FieldError(next(named, control), str(error)) from None
