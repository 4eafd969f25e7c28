"""The base of everything that a rule file holds."""

from typing import Annotated

from msgspec import Meta, Struct

Share = Annotated[float, Meta(ge=0, le=1)]


class Stored(Struct, frozen=True, forbid_unknown_fields=True):
    """A part of the rule file. An unknown field is refused, as it could change the decisions."""
