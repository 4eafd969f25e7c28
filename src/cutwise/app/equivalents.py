"""The command and the Python that give the same result as the app's settings."""

import shlex
from collections.abc import Iterator, Mapping

from cutwise.app.settings import Arguments, Settings
from cutwise.core.goals import Payoff
from cutwise.core.wording.options import flag_of


def command(settings: Settings, file: str, test: str | None) -> str:
    """A line for a POSIX shell."""
    goal, of_the_choice = settings.of_the_choice
    arguments: Arguments = {"label": settings["label"], "score": settings["score"] or None, **settings.reading()}
    arguments |= {name: each for name, each in settings.of_the_curve.items() if (name, each) != ("missing", "drop")}
    arguments |= {goal.name: goal.amounts} if isinstance(goal, Payoff) else {"goal": goal}
    arguments |= {**of_the_choice, "by": list(settings.by), "test": test, "save": "rule.json", "report": "report.html"}
    options = [word for name, each in arguments.items() if each is not None for word in _words(flag_of(name), each)]
    path = f"./{file}" if file.startswith("-") else file
    return shlex.join(["cutwise", "choose" if settings["score"] else "fit", path, *options])


def _words(flag: str, value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        value = ",".join(f"{name}={each}" for name, each in value.items())
    for item in value if isinstance(value, list) else [value]:
        if item is True:
            yield flag
        else:
            yield from [f"{flag}={item}"] if str(item).startswith("-") else [flag, str(item)]


def python(settings: Settings, file: str, test: str | None) -> str:
    """A script."""
    goal, of_the_choice = settings.of_the_choice
    label, choosing = repr(settings["label"]), ["curve"]
    if goal is not None:
        choosing.append(f"cutwise.Value({goal.terms})" if isinstance(goal, Payoff) else repr(goal))
    source = _call("fit", ["table", label], settings.of_the_curve)
    if settings["score"]:
        source = _call("roc", [label, repr(settings["score"]), "data=table"], settings.of_the_curve)
        choosing += ["data=table"] if settings["by"] else []
    detail = [*(f"by={each!r}" for each in settings.by), *([f"test=cutwise.read({test!r})"] if test else [])]
    lines = [
        "import cutwise\n",
        f"table = {_call('read', [repr(file)], settings.reading())}",
        f"curve = {source}",
        f"choice = {_call('choose', choosing, of_the_choice)}",
        f"study = {_call('Study', ['choice', *detail], {})}",
        "study.rule.save('rule.json')",
        "study.report('report.html')",
    ]
    return "\n".join(lines)


def _call(function: str, first: list[str], arguments: Arguments) -> str:
    return f"cutwise.{function}({', '.join([*first, *(f'{name}={each!r}' for name, each in arguments.items())])})"
