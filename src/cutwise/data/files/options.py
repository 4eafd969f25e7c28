"""How a file is to be read."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Options:
    """The user's options, which `read` describes, and two that the commands set."""

    sheet: str | None = None
    encoding: str | None = None
    sep: str | None = None
    decimal: str | None = None
    borrowed: bool = False
    """Whether they were given for another file, so that those which do not suit this one are passed over."""
    also_loaded: Literal["nothing", "subjects", "all"] = "subjects"
    """The columns of text that will be wanted beside those named, and so are worth loading in the same pass."""
