"""What each outcome costs or is worth, for every row alike or from its own columns."""

from typing import Literal

import numpy as np
from msgspec import field
from msgspec.structs import replace

from cutwise.core.arithmetic import COLUMN_DIGITS, Amount, columns_in, evaluated
from cutwise.core.arrays import Floats
from cutwise.core.columns import Columns
from cutwise.core.errors import CutwiseError
from cutwise.core.goals import Cost, Payoff
from cutwise.core.text import exactly
from cutwise.core.wording.options import option
from cutwise.scoring.backend import Backend, InMemory, Values
from cutwise.scoring.effects import Slope, measurements
from cutwise.scoring.stored import Stored

OUTCOMES = ("tp", "fp", "fn", "tn")


class AmountColumn(Stored, frozen=True, omit_defaults=True):
    """A column in an amount. A blank takes the `median`, and so does any of the `codes` for a missing value."""

    column: str
    median: float
    codes: tuple[float, ...] = ()

    @classmethod
    def of(cls, columns: Columns, name: str, codes: tuple[float, ...]) -> "AmountColumn":
        values = measurements(cls(name, 0, codes).feature, InMemory(columns))
        if np.isnan(values).all():
            raise CutwiseError(f"{columns.find(name)!r} has no numbers, so it cannot be an amount.")
        if np.nanmax(np.abs(values)) > 10.0 ** (2 * COLUMN_DIGITS):
            raise CutwiseError(
                f"{columns.find(name)!r} has numbers too large to add up. If they stand for a missing value, name them "
                f"in {option('missing')}."
            )
        return cls(columns.find(name), float(np.nanmedian(values)), codes)

    @property
    def feature(self) -> Slope:
        return Slope(self.column, 1, self.median, dict.fromkeys(self.codes, self.median))

    def on(self, rows: Backend) -> Values:
        return rows.kept(rows.fill(measurements(self.feature, rows), self.median))


class Amounts(Stored, frozen=True):
    """The cost or the value of each outcome and of any review, with the `columns` that they name."""

    kind: Literal["cost", "value"]
    tp: Amount
    fp: Amount
    fn: Amount
    tn: Amount
    review: Amount | None = None
    columns: dict[str, AmountColumn] = field(default_factory=dict)

    def __post_init__(self) -> None:
        named = {name for each in (self.tp, self.fp, self.fn, self.tn, self.review or 0) for name in columns_in(each)}
        if named != set(self.columns):
            raise ValueError("the amounts name other columns than are listed")

    @classmethod
    def of(cls, payoff: Payoff, columns: Columns | None = None, codes: tuple[float, ...] = ()) -> "Amounts":
        if payoff.is_of_an_action:
            raise CutwiseError(f"The amounts {payoff.terms} are for an experiment, so they need {option('treated')}.")
        given = {name: getattr(payoff, name) for name in (*OUTCOMES, "review")}
        amounts = {name: each if isinstance(each, str | None) else float(each) for name, each in given.items()}
        named = {name: AmountColumn.of(columns, name, codes) for name in payoff.columns if columns is not None}
        return cls("cost" if isinstance(payoff, Cost) else "value", **amounts, columns=named)  # type: ignore[arg-type]

    @property
    def sign(self) -> float:
        """What turns an amount into one of which more is better."""
        return -1.0 if self.kind == "cost" else 1.0

    @property
    def is_plain(self) -> bool:
        return self.review is None and not self.columns

    @property
    def features(self) -> tuple[Slope, ...]:
        return tuple(each.feature for each in self.columns.values())

    @property
    def words(self) -> str:
        """The amounts as they are typed, such as "cost fp=1, fn=5"."""
        given = ((name, getattr(self, name)) for name in (*OUTCOMES, "review"))
        return f"{self.kind} " + ", ".join(
            f"{name}={each if isinstance(each, str) else exactly(each)}" for name, each in given if each
        )

    def with_missing(self, codes: tuple[float, ...]) -> "Amounts":
        return replace(self, columns=_with_missing(self.columns, codes))

    def on(self, rows: Backend, outcome: str) -> Values:
        """Each row's amount for an outcome, or one number for all."""
        amount = getattr(self, outcome) or 0
        return evaluated(amount, lambda name: self.columns[name].on(rows), rows.divide)

    def stakes(self, rows: Backend | None = None) -> tuple[Values, Values, Values]:
        """What flagging gains on a positive, what it loses on a negative, and what a review costs."""
        outcomes = (*OUTCOMES, "review")
        tp, fp, fn, tn, review = (self.on(rows, each) if rows else getattr(self, each) or 0.0 for each in outcomes)
        return (tp - fn, tn - fp, review * -1.0) if self.kind == "value" else (fn - tp, fp - tn, review)

    @property
    def numbers(self) -> list[float]:
        """The amounts of tp, fp, fn, tn and a review, where none comes from a column."""
        return [float(each) for each in (self.tp, self.fp, self.fn, self.tn, self.review or 0)]

    def by_row(self, rows: InMemory, flags: Floats, is_positive: Floats, masses: Floats | float) -> Floats:
        """What each row's decision costs or earns, times its mass."""
        terms = self.takings(rows, flags, is_positive, masses)
        return np.asarray(np.nan_to_num(sum(terms[1, cell] for cell in range(4))))

    def takings(
        self, rows: Backend, flags: Values, is_positive: Values, masses: Values
    ) -> dict[tuple[int, int], Values]:
        """The terms whose sums `stats.money.cell_amounts` takes, by power and by cell. A review decides rightly."""
        is_reviewed = rows.kept(flags * (1 - flags) * 4.0)
        acted = rows.kept(flags + is_reviewed * (is_positive - 0.5))
        cells = [side * kind for side in (acted, 1 - acted) for kind in (is_positive, 1 - is_positive)]
        of_review = is_reviewed * self.on(rows, "review")
        terms: dict[tuple[int, int], Values] = {}
        for place, (cell, outcome) in enumerate(zip(cells, OUTCOMES, strict=True)):
            money = rows.kept(of_review + self.on(rows, outcome))
            terms |= {(1, place): masses * cell * money, (2, place): masses * cell * money * money}
        return terms


class ActionValues(Stored, frozen=True, omit_defaults=True):
    """What each positive `outcome` is worth, and each `action`, with the `columns` that they name.

    A cost is negative.
    """

    outcome: Amount
    action: Amount
    columns: dict[str, AmountColumn] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if {*columns_in(self.outcome), *columns_in(self.action)} != set(self.columns):
            raise ValueError("the amounts name other columns than are listed")

    @classmethod
    def of(cls, payoff: Payoff, columns: Columns, codes: tuple[float, ...] = ()) -> "ActionValues":
        def signed(amount: Amount) -> Amount:
            if isinstance(amount, str):
                plain = amount if columns_in(amount) != [amount.strip()] else repr(amount.strip())
                return f"-({plain})" if isinstance(payoff, Cost) else amount
            return -float(amount) if isinstance(payoff, Cost) else float(amount)

        named = {name: AmountColumn.of(columns, name, codes) for name in payoff.columns}
        return cls(signed(payoff.outcome), signed(payoff.action), named)

    @property
    def features(self) -> tuple[Slope, ...]:
        return tuple(each.feature for each in self.columns.values())

    def with_missing(self, codes: tuple[float, ...]) -> "ActionValues":
        return replace(self, columns=_with_missing(self.columns, codes))

    def on(self, rows: Backend) -> tuple[Values, Values]:
        """Each row's two amounts, or one number for all the rows. An amount that divides by 0 is null."""
        outcome, action = (
            evaluated(each, lambda name: self.columns[name].on(rows), rows.divide)
            for each in (self.outcome, self.action)
        )
        return outcome, action


def _with_missing(columns: dict[str, AmountColumn], codes: tuple[float, ...]) -> dict[str, AmountColumn]:
    return {name: replace(each, codes=(*each.codes, *codes)) for name, each in columns.items()}


def as_takings(sums: dict[tuple[int, int], float]) -> Floats:
    return np.array([[sums[power, cell] for cell in range(4)] for power in (1, 2)])
