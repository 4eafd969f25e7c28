"""The choice under changed assumptions."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from cutwise.core.errors import CutwiseError
from cutwise.core.goals import Payoff
from cutwise.core.text import exactly
from cutwise.criterion import Criterion

if TYPE_CHECKING:
    from cutwise.study.choice import Choice


@dataclass(frozen=True)
class WhatIf:
    """The choice under a `change`, as "fp=2" or "flagged <= 600": an `outcome`'s amount or a limit times `factor`."""

    change: str
    choice: "Choice"
    factor: float
    outcome: str | None = None


def other_amounts(choice: "Choice", criterion: Criterion) -> Iterator[WhatIf]:
    goal = criterion.problem.goal
    if not isinstance(goal, Payoff):
        return
    for outcome, amount in goal.amounts.items():
        for factor in (0.5, 2):
            with suppress(CutwiseError):
                other = _rechosen(choice, criterion, goal=replace(goal, **{outcome: amount * factor}))
                yield WhatIf(f"{outcome}={exactly(amount * factor)}", other, factor, outcome)


def other_capacities(choice: "Choice", criterion: Criterion) -> Iterator[WhatIf]:
    ceilings = [each for each in choice.limits if each.metric.better is None and not each.is_floor]
    if not ceilings:
        return
    others = tuple(each for each in choice.limits if each not in ceilings)
    for factor in (1.5, 2):
        if all(each.metric.scale == "count" or each.bound * factor < 1 for each in ceilings):
            raised = tuple(replace(each, bound=round(each.bound * factor, 12)) for each in ceilings)
            yield WhatIf(" and ".join(map(str, raised)), _rechosen(choice, criterion, limits=others + raised), factor)
    yield WhatIf("no limit", _rechosen(choice, criterion, limits=others), float("inf"))


def _rechosen(choice: "Choice", criterion: Criterion, **changes: Any) -> "Choice":
    return choice.by_criterion(choice.curve, replace(criterion, problem=replace(criterion.problem, **changes)))
