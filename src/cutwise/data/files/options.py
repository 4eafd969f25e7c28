"""How a file is to be read."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    """The user's options, which `read` describes, and two that the commands set."""

    sheet: str | None = None
    encoding: str | None = None
    sep: str | None = None
    decimal: str | None = None
    borrowed: bool = False
    """Whether they were given for another file, so that those which do not suit this one are passed over."""
    also_loaded: Callable[[str], bool] = lambda name: False
    """Which columns of text may be wanted beside those that must be there, and so are loaded in the same pass."""
