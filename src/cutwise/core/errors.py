"""The errors that cutwise raises. Each says what was found and what to do."""

from collections.abc import Iterable
from difflib import get_close_matches

from cutwise.core.text import listed


class CutwiseError(ValueError):
    """Input that cutwise cannot work with."""


class UnattainableError(CutwiseError):
    """No cut-off meets the limits that were asked for."""


class CutwiseWarning(UserWarning):
    """What the command would say, where the result is a bare frame or array that cannot."""


class UnknownNameError(CutwiseError):
    """A `name`, such as a column's, that is not among those there are."""

    def __init__(self, message: str, name: object = None) -> None:
        super().__init__(message)
        self.name = name


def unknown(kind: str, name: object, known: Iterable[str], source: str = "") -> UnknownNameError:
    """The error for a name that is none of `known`, with the likeliest spelling. `source` is any file they are in."""
    by_folded = {each.casefold(): each for each in known}
    close = get_close_matches(str(name).casefold(), by_folded, n=1)
    guess = f" Did you mean {by_folded[close[0]]!r}?" if close else ""
    where, offer = (f" in {source}", f"Its {kind}s are") if source else ("", "Choose from")
    choices = listed(by_folded.values(), 30)
    return UnknownNameError(f"There is no {kind} {name!r}{where}.{guess} {offer} {choices}.", name)
