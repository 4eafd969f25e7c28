"""Which rows of a table were treated, and which were their controls."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cutwise.core.arrays import Bools
from cutwise.core.columns import MISSING_SPELLINGS, Columns, has_column
from cutwise.core.errors import CutwiseError, unknown
from cutwise.core.labels import Label, meaning, plain
from cutwise.core.text import listed
from cutwise.core.wording.options import option

HELD_OUT = "held_out"
ACT = "act"


def has_a_control_group(names: Sequence[str]) -> bool:
    """Whether a table has the columns that `apply` adds with a holdout."""
    return has_column(names, HELD_OUT) and any(has_column(names, name) for name in (ACT, "flagged"))


def treatment_columns(treated: str | None, names: Sequence[str]) -> list[str]:
    """The column that `treated` names, as "called" and "group=mail" do, and any that has its controls."""
    if treated is None:
        return []
    name = treated if has_column(names, treated) else treated.partition("=")[0]
    return [name, HELD_OUT] if has_column([ACT], name) and has_column(names, HELD_OUT) else [name]


@dataclass(frozen=True, eq=False)
class Groups:
    """The treated rows and their controls. A row may be in neither group."""

    is_treated: Bools
    is_control: Bools

    @classmethod
    def of(cls, table: Columns, treated: str) -> "Groups":
        """From a column of yes and no, as in "called", or from its values, as in "group=mail" or "group=mail vs none".

        In a list that `apply` wrote with a holdout, the controls of "act" are the rows that were held out.
        """
        name, *held_out = treatment_columns(treated, table.names)
        column = table.categories(name)
        meanings = np.array(list(map(meaning, column.values)), object)
        values = {meaning(value): plain(value) for value in column.values if meaning(value)}
        own, control = _levels(name, treated[len(name) + 1 :], values)
        is_control = marked(table, HELD_OUT) if held_out else (meanings == control)[column.codes]
        return cls((meanings == own)[column.codes], is_control)


def _levels(name: str, asked: str, values: dict[str, Label]) -> tuple[str, str]:
    """The value of the treated and that of the controls. Where a column has no other value, the controls are blank."""
    levels = [asked] if meaning(asked) in values else re.split(r"\s+vs\.?\s+", asked, maxsplit=1)
    answers = {key: value for key, value in values.items() if key not in MISSING_SPELLINGS or len(values) <= 2}
    if len(levels) == 1 and len(answers) > 2:
        example = option("treated", f"{name}={asked or 'TREATED'} vs CONTROL")
        raise CutwiseError(
            f"{name!r} has more than two groups: {listed(answers.values())}. Name the treated group and then the "
            f"control group, as in {example}."
        )
    if not asked and not (answers.keys() <= {"0", "1"} or answers.keys() == {"y", "n"}):
        example = option("treated", f"{name}={next(iter(answers.values()))}")
        raise CutwiseError(f"Say which value of {name!r} means treated, as in {example}.")
    for level in (each for each in levels if each and meaning(each) not in values):
        raise unknown(f"value of {name} called", level, list(map(str, values.values())))
    own = meaning(levels[0]) or ("y" if "y" in answers else "1")
    return own, meaning(levels[1]) if len(levels) == 2 else next((key for key in answers if key != own), "")


def marked(table: Columns, name: str) -> Bools:
    """The rows that say yes in a column of yes and no."""
    column = table.categories(name)
    meanings = list(map(meaning, column.values))
    if not set(meanings) <= {"0", "1", ""}:
        raise CutwiseError(f"{name!r} has other values than yes and no: {listed(column.values)}.")
    return np.array([each == "1" for each in meanings])[column.codes]
