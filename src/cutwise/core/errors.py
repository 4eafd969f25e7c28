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


def unknown(kind: str, name: object, known: Iterable[str]) -> CutwiseError:
    """The error for a name that is none of `known`, with the likeliest spelling."""
    by_folded = {each.casefold(): each for each in known}
    close = get_close_matches(str(name).casefold(), by_folded, n=1)
    guess = f" Did you mean {by_folded[close[0]]!r}?" if close else ""
    return CutwiseError(f"There is no {kind} {name!r}.{guess} Choose from {listed(by_folded.values(), 30)}.")
