"""Signs that the user gave an amount or a score the wrong way round."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from cutwise.core.wording import uplift as wording
from cutwise.core.wording.note import Note
from cutwise.core.wording.rows import other_direction

if TYPE_CHECKING:
    from cutwise.study.uplift.choice import UpliftChoice

CLEARLY = 1.5
"""The best of several gains must lead by this many half-widths of its 95% interval."""


def likely_slips(choice: "UpliftChoice") -> Iterator[Note]:
    """A note on each amount whose sign is unusual, and on a score whose other end gains more."""
    stakes, subject, change = choice.stakes, choice.rows.sample.subject, choice.everyone.outcomes
    outcome, action = float(stakes.outcome.mean()), float(stakes.action.mean())
    if action > 0:
        yield wording.action_earns(action)
    if change and max(change.low * outcome, change.high * outcome) < 0:
        yield wording.action_does_harm(subject.outcome, outcome)
    if not (choice.fit or choice.recipe.given) and _other_end_gains_more(choice):
        yield wording.other_end_gains(other_direction(subject.lower_is_positive))


def _other_end_gains_more(choice: "UpliftChoice") -> bool:
    scores = choice.rows.sample.subject.sign * choice.rows.measure
    least, most = choice.recipe.flags_allowed(choice.here.rows)
    to_beat = max(choice.here.money.value if choice.here.money else 0, 0)
    for mark in np.unique(np.quantile(scores, np.linspace(0.1, 0.9, 9), method="lower")):
        flags = (scores <= mark) * 1.0
        gain = choice.stakes.gain(flags) if least <= choice.rows.sample.people @ flags <= most else None
        if gain and gain.value - CLEARLY * (gain.high - gain.value) > to_beat:
            return True
    return False
