"""The operations of scoring, as SQL text."""

import math
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace

from cutwise.core.columns import MISSING_SPELLINGS
from cutwise.core.labels import spellings
from cutwise.core.widths import rounded_to
from cutwise.rule.sql.dialects import FINITE, Dialect
from cutwise.rule.sql.steps import Steps
from cutwise.scoring.backend import Lookup
from cutwise.scoring.levels import Levels, level_key, readings


def literal(value: float) -> str:
    """With an exponent, so that it is read as a double and not as a decimal."""
    text = repr(max(min(float(value), sys.float_info.max), -sys.float_info.max))
    return text if "e" in text else f"{text}e0"


@dataclass(frozen=True)
class Sql:
    """An expression that holds where its `guard` does, and is NULL elsewhere. `errors` are further WHEN clauses."""

    text: str
    guard: str | None = None
    errors: str = ""
    is_sum: bool = False
    """Whether the text needs brackets as a factor."""

    def _with(self, sign: str, other: "Sql | float") -> "Sql":
        """A constant goes inside the guard. Brackets are spared, as SQLite parses only so many inside each other."""
        is_sum = sign in "+-"
        left = Sql(str(self)) if self.guard and isinstance(other, Sql) else self
        right = other.operand if isinstance(other, Sql) else literal(other)
        text = f"({left.text})" if left.is_sum and not is_sum else left.text
        return replace(left, text=f"{text} {sign} {right}", is_sum=is_sum)

    @property
    def factor(self) -> str:
        """The whole expression, in brackets if it is a sum."""
        return self.operand if self.is_sum else str(self)

    @property
    def operand(self) -> str:
        """The whole expression, in a form that can follow any operator."""
        return str(self) if self.guard or self.text.isidentifier() else f"({self})"

    def __add__(self, other: "Sql | float") -> "Sql":
        return self._with("+", other) if other else self

    def __sub__(self, other: "Sql | float") -> "Sql":
        return self._with("-", other) if other else self

    def __rsub__(self, other: float) -> "Sql":
        return replace(self, text=f"{literal(other)} - {Sql(self.text).operand}", is_sum=True)

    def __mul__(self, other: "Sql | float") -> "Sql":
        return self._with("*", other)

    def __truediv__(self, other: "Sql | float") -> "Sql":
        return self._with("/", other)

    __radd__, __rmul__ = __add__, __mul__

    def otherwise(self, number: float) -> str:
        """The expression with a number in place of NULL."""
        if self.guard:
            return f"CASE WHEN {self.guard} THEN {self.text}{self.errors} ELSE {literal(number)} END"
        return f"COALESCE({self.text}, {literal(number)})"

    def __str__(self) -> str:
        return f"CASE WHEN {self.guard} THEN {self.text}{self.errors} END" if self.guard else self.text


@dataclass(frozen=True)
class InSql:
    """The back end that writes SQL."""

    dialect: Dialect
    steps: Steps | None = None
    """Where the values that are kept get their names. Without it, each is written out wherever it is used."""
    quoted: bool | None = None
    """Whether the table's columns were created with quotes, if that is known."""
    numeric: str | None = None
    """A column that is known to hold more than 0 and 1, so that a database with strict types can take it as it is."""

    def _column(self, column: str) -> str:
        """A column, under the name that the table has for it."""
        dialect = self.dialect
        exact = dialect.identifier(column)
        folded = dialect.identifier(dialect.folded(column))
        if self.quoted or exact == folded:
            return exact
        if self.quoted is False or dialect.either_column is None:
            return folded
        message = dialect.string(f"There is no column {column}")
        return self.kept(Sql(dialect.either_column.format(exact=exact, folded=folded, message=message))).text

    def number(self, column: str, *, lenient: bool) -> Sql:
        dialect = self.dialect
        name = self._column(column)
        is_own_type = name in (dialect.identifier(column), dialect.identifier(dialect.folded(column)))
        if column == self.numeric and is_own_type and dialect.unreadable is None:
            return Sql(name, FINITE.format(x=name))
        number = dialect.number.format(x=name)
        if dialect.is_number is None:
            return Sql(number)
        guard = dialect.is_number.format(x=name, number=number)
        if dialect.unreadable is None:
            return Sql(number, guard)
        return Sql(number, guard, self._error(dialect.unreadable.format(x=name, name=self._own_name(column)), name))

    def _own_name(self, column: str) -> str:
        return "'" + column.replace("'", "''") + "'"

    def _error(self, condition: str, name: str) -> str:
        """The overflow depends on the row, or a planner would raise it before reading any."""
        overflow = f"ABS(-9223372036854775807 - CASE WHEN {name} IS NULL THEN 0 ELSE 1 END)"
        return f" WHEN {condition} THEN /* unreadable */ {overflow}"

    def look_up(self, table: Lookup, column: str | None = None) -> Sql:
        """Text is matched against each level's usual spellings, and a code that is a number as one."""
        dialect = self.dialect
        name = self._column(column or table.column)
        levels = Levels(table.levels)
        names = [*table.levels, *levels.other_names]
        text = f"COALESCE({dialect.text.format(x=name)}, '')"
        codes = {number for level in names for number in readings(level.casefold())}
        by_code = dict(zip(sorted(codes), table.effects_of(sorted(codes)), strict=True))
        otherwise = _entry(table.other)
        if by_code:
            as_number = dialect.code.format(x=f"REPLACE({text}, ',', '.')")
            cases = "".join(f"\n    WHEN {literal(code)} THEN {_entry(each)}" for code, each in by_code.items())
            otherwise = f"CASE {as_number}{cases}\n    ELSE {otherwise} END"

        lines, done = [], set[str]()
        for spelt in (*map(_spellings, names), sorted(MISSING_SPELLINGS)):
            cases = ""
            for spelling, effect in zip(spelt, table.effects_of(spelt), strict=True):
                numbers = readings(spelling.replace(",", "."))
                if spelling not in done and effect != by_code.get(min(numbers, default=math.nan), table.other):
                    cases += f" WHEN {self._lowered(spelling)} THEN {_entry(effect)}"
                done.add(spelling)
            lines += [f"\n   {cases}"] if cases else []
        # SQLite reads a misspelt name as text, which is then every row's value.
        if dialect.name is None and levels.find(table.column) is None:
            lines.append(f"\n   {self._error(f'LOWER({self._own_name(table.column)})', name)}")
        if not lines:
            return Sql(otherwise)
        key = dialect.exactly.format(x=f"LOWER({text})")
        return Sql(f"CASE {key}{''.join(lines)}\n    ELSE {otherwise} END")

    def _lowered(self, spelling: str) -> str:
        """Databases differ in how they lower-case letters beyond ASCII, so each is left to do it to both sides."""
        text = self.dialect.string(spelling)
        if spelling.isascii() and spelling == spelling.lower():
            return text
        return self.dialect.exactly.format(x=f"LOWER({text})")

    def clip(self, values: Sql, low: float, high: float) -> Sql:
        # A curve clips one value for each of its pieces. One that has a guard is a column, which is short.
        if not values.guard:
            values = self.kept(values)
            if not self.dialect.clip_keeps_null:
                values = replace(values, guard=f"{values.operand} IS NOT NULL")
        text = self.dialect.clip.format(x=values.text, low=literal(low), high=literal(high))
        return replace(values, text=text, is_sum=False)

    def kept(self, values: Sql) -> Sql:
        return Sql(self.steps.named(str(values))) if self.steps else values

    def divide(self, values: Sql | float, divisors: Sql) -> Sql:
        dividend = values if isinstance(values, Sql) else Sql(literal(values))
        return Sql(f"{dividend.factor} / NULLIF({divisors}, 0)")

    def fill(self, values: Sql, number: float) -> Sql:
        return Sql(values.otherwise(number))

    def total(self, start: float, terms: Iterable[Sql]) -> Sql:
        """Terms of one column, such as a curve's pieces, share its guard."""
        every = list(terms)
        if len({(each.guard, each.errors) for each in every}) == 1 and every[0].guard:
            pieces = (replace(each, guard=None).factor for each in every)
            return replace(every[0], text="\n    + ".join([literal(start), *pieces]), is_sum=True)
        return Sql("\n  + ".join([literal(start), *(each.factor for each in every)]), is_sum=True)

    def logistic(self, log_odds: Sql) -> Sql:
        return replace(log_odds, text=f"(1 / (1 + EXP(-({log_odds.text}))))", is_sum=False)

    def reaches(self, values: Sql, threshold: float, *, from_below: bool = True, stored_in: str = "") -> Sql:
        gap = "\n  " if "\n" in values.text else " "
        condition = f"{values.text}{gap}{'>=' if from_below else '<='} {literal(threshold)}"
        # SQL cannot tell that a column is float32. It can tell the one number that such a column shows as the cut-off.
        narrow = float(rounded_to("float32", threshold))
        if stored_in and (narrow < threshold if from_below else narrow > threshold):
            condition += f" OR {values.text} = {literal(narrow)}"
        if values.guard:
            return replace(values, text=f"CASE WHEN {condition} THEN 1 ELSE 0 END", is_sum=False)
        difference = (
            f"{values.text}{gap}- {literal(threshold)}" if from_below else f"{literal(threshold)} - ({values.text})"
        )
        return Sql(self.dialect.flag.format(x=condition, difference=difference))


def _entry(effect: float | None) -> str:
    return "NULL" if effect is None else literal(effect)


def _spellings(level: str) -> list[str]:
    """A level's usual spellings, with those of a number in the thousands, which a plain code would misread."""
    whole = [int(each) for each in readings(level_key(level)) if each.is_integer() and 1000 <= abs(each) < 1e6]
    return [*spellings(level), *(f"{each:,}".replace(",", mark) for each in whole for mark in ",.")]
