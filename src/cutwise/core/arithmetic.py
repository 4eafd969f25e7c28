"""Amounts that are arithmetic on columns, such as 3.6*charge-60. They are parsed, and never run as code."""

import ast
import math
import operator
import re
import warnings
from collections.abc import Callable
from functools import lru_cache
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np

from cutwise.core.errors import CutwiseError
from cutwise.core.text import shortened

Amount: TypeAlias = float | str

MOST_LETTERS = 300
MOST_BRACKETS = 6
"""How many brackets may be open at once. SQLite cannot parse a rule with many more."""
MOST_DIGITS = 140
"""How many digits an amount may have. The interval of a total sums their squares, and a float ends at 308 digits."""
COLUMN_DIGITS = 15
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}
_SIGNS = {ast.UAdd: 1.0, ast.USub: -1.0}


def evaluated(amount: Amount, column: Callable[[str], Any], divide: Callable[[Any, Any], Any]) -> Any:
    """The amount, in whatever `column` gives for a name. `divide` is not called for a constant divisor."""

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Name(id=name) | ast.Constant(value=str(name)):
                return column(name)
            case ast.Constant(value=int(number) | float(number)) if math.isfinite(number):
                return float(number)
            case ast.UnaryOp(op=sign, operand=operand) if type(sign) in _SIGNS:
                return value(operand) * _SIGNS[type(sign)]
            case ast.BinOp(left=left, op=ast.Div(), right=right):
                divisor = value(right)
                if not isinstance(divisor, float):
                    return divide(value(left), divisor)
                if divisor:
                    return value(left) / divisor
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](value(left), value(right))
        raise _not_arithmetic(str(amount))

    return value(_parsed(amount)) if isinstance(amount, str) else float(amount)


def columns_in(amount: Amount) -> list[str]:
    """The names that an amount uses. One that is not arithmetic is an error.

    >>> columns_in("3.6 * charge - `set-up fee` / 2"), columns_in("loan amount"), columns_in(5)
    (['charge', 'set-up fee'], ['loan amount'], [])
    """
    names: dict[str, Any] = {}
    try:
        with np.errstate(all="ignore"):
            evaluated(amount, lambda name: names.setdefault(name, np.ones(1)), operator.truediv)
    except (ZeroDivisionError, OverflowError):
        raise _not_arithmetic(str(amount)) from None
    return list(names)


def check_size(amount: Amount) -> None:
    """Refuse an amount that a rule or its SQL could not hold."""
    brackets = re.sub(r"`[^`]*`|'[^']*'|\"[^\"]*\"|[^()]", "", str(amount))
    if max(accumulate(1 if each == "(" else -1 for each in brackets), default=0) > MOST_BRACKETS:
        raise CutwiseError(
            f"An amount can have {MOST_BRACKETS} brackets inside each other. Work it out in a column of the table."
        )
    if _digits(_parsed(amount) if isinstance(amount, str) else ast.Constant(max(abs(float(amount)), 1))) > MOST_DIGITS:
        raise CutwiseError(
            f"The amount {shortened(str(amount), 80)} can give numbers too large or too small to add up. "
            "Use another unit, or work it out in a column of the table."
        )


def _digits(node: ast.expr) -> float:
    """How many digits from the decimal point the value can start, if a column's start within COLUMN_DIGITS."""
    match node:
        case ast.Constant(value=int(number) | float(number)):
            return abs(math.log10(number or 1))
        case ast.UnaryOp(operand=operand):
            return _digits(operand)
        case ast.BinOp(left=left, op=ast.Mult() | ast.Div(), right=right):
            return _digits(left) + _digits(right)
        case ast.BinOp(left=left, right=right):
            return max(_digits(left), _digits(right))
    return COLUMN_DIGITS


@lru_cache
def _parsed(text: str) -> ast.expr:
    if re.fullmatch(r"[^\W\d][\w .]*", text.strip()):
        return ast.Constant(text.strip())
    if len(text) > MOST_LETTERS:
        raise CutwiseError(f"An amount can have {MOST_LETTERS} letters. Work it out in a column of the table.")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(re.sub(r"`([^`]*)`", lambda name: repr(name[1]), text.strip()), mode="eval").body
    except (SyntaxError, ValueError):
        raise _not_arithmetic(text) from None


def _not_arithmetic(text: str) -> CutwiseError:
    return CutwiseError(
        f"{shortened(text, 80)!r} is no amount. Write a number with a decimal point, or arithmetic on columns with "
        "+ - * / and brackets, as in 3.6*charge-60. Put a name with spaces or signs in quotes."
    )
