"""Notes: sentences for the user that code can tell apart without reading them."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

Fields = ParamSpec("Fields")


class Note(str):
    """A sentence, with the `code` of its kind and the `fields` that it was worded from."""

    code: str
    fields: dict[str, Any]


def note(wording: Callable[Fields, str]) -> Callable[Fields, Note]:
    """Declare a kind of note. The function's name is its code, and the arguments are its fields.

    >>> @note
    ... def rows_skipped(rows):
    ...     return f"Skipped {rows} rows."
    >>> rows_skipped(3), rows_skipped(3).code, rows_skipped(3).fields
    ('Skipped 3 rows.', 'rows_skipped', {'rows': 3})
    """

    @wraps(wording)
    def worded(*args: Fields.args, **kwargs: Fields.kwargs) -> Note:
        made = Note(wording(*args, **kwargs))
        made.code, made.fields = wording.__name__, inspect.signature(wording).bind(*args, **kwargs).arguments
        return made

    return worded
