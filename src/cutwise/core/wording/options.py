"""An option's name as the user knows it: an argument in Python, a flag of the command, or a control of the app."""

import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Naming = Callable[[str, object], str]
"""What words an option, from the name of its argument in Python and from a value or None."""
_FLAGS = {"features": "feature", "categories": "category", "numbers": "number", "references": "reference"}
"""The Python arguments whose flag has another name."""


def flag_of(name: str) -> str:
    return "--" + _FLAGS.get(name, name).replace("_", "-")


def _in_python(name: str, value: object) -> str:
    return f"{name}=" if value is None else f"{name}={value!r}"


def _in_the_command(name: str, value: object) -> str:
    if value is None or value is True:
        return flag_of(name)
    typed = str(value)
    if isinstance(value, Mapping):
        typed = ",".join(f"{key}={each}" for key, each in value.items())
    elif isinstance(value, list):
        typed = ",".join(str(each).removesuffix(".0") for each in value)
    return f"{flag_of(name)} {shlex.quote(typed)}"


_NAMING: ContextVar[Naming] = ContextVar("naming", default=_in_python)


@contextmanager
def options_named_by(naming: Naming) -> Iterator[None]:
    """Inside this block, errors and notes name the options in this way."""
    token = _NAMING.set(naming)
    try:
        yield
    finally:
        _NAMING.reset(token)


def command_wording() -> AbstractContextManager[None]:
    """Inside this block, errors and notes name the command's options."""
    return options_named_by(_in_the_command)


def either(*, python: str, command: str) -> str:
    """One of two wordings, for advice that differs by more than an option's name."""
    return python if _NAMING.get() is _in_python else command


def option(name: str, value: object = None) -> str:
    """The option that is the argument `name` in Python, with a value if one is given.

    >>> option("at_least", {"sensitivity": 0.9}), option("smooth", True), option("positive")
    ("at_least={'sensitivity': 0.9}", 'smooth=True', 'positive=')
    >>> with command_wording():
    ...     option("at_least", {"sensitivity": 0.9}), option("smooth", True), option("positive")
    ('--at-least sensitivity=0.9', '--smooth', '--positive')
    """
    return _NAMING.get()(name, value)
