"""Options that take lists. Each may be repeated, or have commas between its items, or both."""

import re
from collections.abc import Iterable, Sequence

from cutwise.core.columns import has_column
from cutwise.core.errors import CutwiseError

Texts = Iterable[str] | None
EXAMPLES = {
    "--at": "specificity=0.9",
    "--at-least": "sensitivity=0.9",
    "--at-most": "flagged=300",
    "--cost": "fp=1,fn=5",
    "--reference": "plan=basic",
    "--rule-in": "specificity=0.95",
    "--rule-out": "sensitivity=0.95",
    "--scale": "score=600,odds=50,double=20",
    "--value": "tp=174,fp=-60 (or outcome=10,action=-1 for an experiment)",
}


def items(texts: Texts) -> list[str]:
    return [item.strip() for text in texts or () for item in text.split(",")]


def column_list(texts: Texts, names: Sequence[str]) -> list[str]:
    """A name that has a comma of its own stays whole."""
    return [item for text in texts or () for item in ([text] if has_column(names, text) else items([text]))]


def numbers(option: str, texts: Texts) -> list[float]:
    try:
        return [float(each) for each in items(texts)]
    except ValueError:
        raise CutwiseError(f"{option} takes numbers with commas between them, not {','.join(texts or ())!r}.") from None


def texts_by_name(option: str, texts: Texts, *, fold: bool = True) -> dict[str, str]:
    """Items of the form name=text. A comma starts another only if an equals sign follows."""
    found: dict[str, str] = {}
    for pair in (each for text in texts or () for each in re.split(r",(?=[^,=]*=)", text)):
        name, equals, value = (part.strip() for part in pair.partition("="))
        name = name.casefold() if fold else name
        if not equals:
            raise CutwiseError(f"{option} takes name=value, as in {option} {EXAMPLES[option]}, and not {pair!r}.")
        if name in found:
            raise CutwiseError(f"{option} gives {name} twice. Keep one.")
        found[name] = value
    return found


def number_or_text(text: str) -> float | str:
    try:
        return float(text.replace("%", "e-2"))
    except ValueError:
        return text


def pairs(option: str, texts: Texts) -> dict[str, float] | None:
    """Items of the form name=number, or None if the option was not given."""
    found = {}
    for name, text in texts_by_name(option, texts).items():
        number = number_or_text(text)
        if isinstance(number, str):
            raise CutwiseError(
                f"{option} takes name=number with a decimal point, as in {option} {EXAMPLES[option]}, and not "
                f"{f'{name}={text}'!r}."
            )
        found[name] = number
    return found or None
