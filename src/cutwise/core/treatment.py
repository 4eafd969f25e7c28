"""Which rows of a table were treated, and which were their controls."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cutwise.core.added import ACT, HELD_OUT
from cutwise.core.arrays import Bools, Floats, Ints
from cutwise.core.columns import Columns, has_column
from cutwise.core.errors import CutwiseError, unknown
from cutwise.core.labels import Label, meaning, plain
from cutwise.core.text import listed
from cutwise.core.wording.options import option


def has_a_control_group(names: Sequence[str]) -> bool:
    """Whether a table has the columns that `apply` adds with a holdout."""
    return has_column(names, HELD_OUT) and any(has_column(names, name) for name in (ACT, "flagged"))


def holdout_columns(names: Sequence[str]) -> list[str]:
    """Those columns, if a table has them."""
    return [name for name in (HELD_OUT, ACT, "flagged") if has_a_control_group(names) and has_column(names, name)]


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


@dataclass(frozen=True, eq=False)
class Draw:
    """A `table` in which some rows were `treated`. Those of one of the `strata` all had the same chance of that."""

    table: Columns
    treated: Bools
    strata: Ints

    @classmethod
    def of_holdout(cls, table: Columns) -> Self | None:
        """From the columns that `apply` added. None if no row was held back, or if the columns mean something else."""
        try:
            marks = {name: marked(table, name) for name in holdout_columns(table.names)}
        except CutwiseError:
            return None
        is_held = marks[HELD_OUT]
        is_treated = marks[ACT] if ACT in marks else marks["flagged"] & ~is_held
        if (is_held & (is_treated | ~marks.get("flagged", is_held))).any():
            return None
        if is_held.any() and not is_treated.any():
            raise CutwiseError(
                "The table has rows that were held back, but none that were acted on, so the share of flagged rows "
                "would be too low. Give the whole list, with a blank outcome where you have none."
            )
        return cls(table, is_treated, (is_treated | is_held).astype(np.int64)) if is_held.any() else None

    def scales(self, masses: Floats) -> Floats:
        """What each row's mass is multiplied by, for the rows that were not treated to stand for all the rows."""
        every, left = (np.bincount(self.strata, each)[self.strata] for each in (masses, masses * ~self.treated))
        return np.asarray(np.divide(every, left, out=np.ones(len(masses)), where=left > 0) * ~self.treated)


def _levels(name: str, asked: str, values: dict[str, Label]) -> tuple[str, str]:
    """The value of the treated and that of the controls. Where a column has no other value, the controls are blank."""
    levels = [asked] if meaning(asked) in values else re.split(r"\s+vs\.?\s+", asked, maxsplit=1)
    if len(levels) == 1 and len(values) > 2:
        example = option("treated", f"{name}={asked or 'TREATED'} vs CONTROL")
        raise CutwiseError(
            f"{name!r} has more than two groups: {listed(values.values())}. Name the treated group and then the "
            f"control group, as in {example}."
        )
    if not asked and not (values.keys() <= {"0", "1"} or values.keys() == {"y", "n"}):
        example = option("treated", f"{name}={next(iter(values.values()))}")
        raise CutwiseError(f"Say which value of {name!r} means treated, as in {example}.")
    for level in (each for each in levels if each and meaning(each) not in values):
        raise unknown(f"value of {name} called", level, list(map(str, values.values())))
    own = meaning(levels[0]) or ("y" if "y" in values else "1")
    return own, meaning(levels[1]) if len(levels) == 2 else next((key for key in values if key != own), "")


def marked(table: Columns, name: str) -> Bools:
    """The rows that say yes in a column of yes and no."""
    column = table.categories(name)
    meanings = list(map(meaning, column.values))
    if not set(meanings) <= {"0", "1", ""}:
        raise CutwiseError(f"{name!r} has other values than yes and no: {listed(column.values)}.")
    return np.array([each == "1" for each in meanings])[column.codes]
