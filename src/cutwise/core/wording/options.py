"""An option's name as the user would type it: in Python, or on the command line while the command runs."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

_IN_COMMAND = ContextVar("in_command", default=False)
_FLAGS = {"features": "feature", "categories": "category", "numbers": "number", "references": "reference"}
"""The Python arguments whose flag has another name."""


@contextmanager
def command_wording() -> Iterator[None]:
    """Inside this block, errors and notes name the command's options."""
    token = _IN_COMMAND.set(True)
    try:
        yield
    finally:
        _IN_COMMAND.reset(token)


def either(*, python: str, command: str) -> str:
    """One of two wordings, for advice that differs by more than an option's name."""
    return command if _IN_COMMAND.get() else python


def option(name: str, value: object = None) -> str:
    """The option that is the argument `name` in Python, with a value if one is given.

    >>> option("at_least", {"sensitivity": 0.9}), option("smooth", True), option("positive")
    ("at_least={'sensitivity': 0.9}", 'smooth=True', 'positive=')
    >>> with command_wording():
    ...     option("at_least", {"sensitivity": 0.9}), option("smooth", True), option("positive")
    ('--at-least sensitivity=0.9', '--smooth', '--positive')
    """
    flag = "--" + _FLAGS.get(name, name).replace("_", "-")
    if value is None:
        return either(python=f"{name}=", command=flag)
    typed = str(value)
    if isinstance(value, Mapping):
        typed = ",".join(f"{key}={each}" for key, each in value.items())
    elif isinstance(value, list):
        typed = ",".join(str(each).removesuffix(".0") for each in value)
    return either(python=f"{name}={value!r}", command=flag if value is True else f"{flag} {shlex.quote(typed)}")
