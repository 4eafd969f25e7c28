"""A rule as a standard SQL expression that gives 1, 0, or NULL where the row cannot be scored."""

import math
import sys

from cutwise.core.columns import MISSING_SPELLINGS
from cutwise.core.errors import CutwiseError
from cutwise.core.labels import spellings
from cutwise.model.logistic import Categorical, Numeric
from cutwise.rule.deciding import sign, threshold
from cutwise.rule.format import RuleFile

PADDING = " \t\N{NO-BREAK SPACE}"


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise CutwiseError(f"{text!r} has a NUL character, which SQL cannot quote. Rename it.")
    return mark + text.replace(mark, mark * 2) + mark


def _literal(value: float) -> str:
    """With an exponent, so that it is read as a double and not as a decimal."""
    text = repr(max(min(float(value), sys.float_info.max), -sys.float_info.max))
    return text if "e" in text else f"{text}e0"


def _number(column: str) -> str:
    """NULL for the spellings of missing, for NaN and infinity, and for other text, which SQLite would cast to 0."""
    name = _quoted(column, '"')
    cast = f"CAST({name} AS DOUBLE PRECISION)"
    missing = ", ".join(_quoted(each, "'") for each in sorted(MISSING_SPELLINGS))
    return (
        f"CASE WHEN LOWER(TRIM(CAST({name} AS TEXT))) IN ({missing}) THEN NULL\n"
        f"    WHEN {cast} = {name} AND ABS({cast}) <= {_literal(math.inf)} THEN {cast} END"
    )


def _lowered(spelling: str) -> str:
    """Databases differ in how they lower-case letters beyond ASCII, so each is left to do it to both sides."""
    text = _quoted(spelling, "'")
    return text if spelling.isascii() and spelling == spelling.lower() else f"LOWER({text})"


def _effect(feature: Numeric | Categorical) -> str:
    if isinstance(feature, Numeric):
        return f"{_literal(feature.coefficient)} * {_number(feature.column)}"
    name = _quoted(feature.column, '"')
    cases = " ".join(
        f"WHEN {_lowered(spelling)} THEN {_literal(effect)}"
        for level, effect in feature.levels.items()
        for spelling in spellings(level)
    )
    return f"CASE LOWER(TRIM(CAST({name} AS TEXT), '{PADDING}')) {cases} END"


def to_sql(rule: RuleFile) -> str:
    if rule.model is None:
        return f"CAST({_number(rule.score)} {rule.operator} {_literal(sign(rule) * threshold(rule))} AS INTEGER)"
    log_odds = "\n  + ".join([_literal(rule.model.intercept), *map(_effect, rule.model.features)])
    return f"CAST({log_odds}\n  >= {_literal(threshold(rule))} AS INTEGER)"
