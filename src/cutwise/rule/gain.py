"""What acting on a rule's flags gained, in rows of which a random part was treated."""

from dataclasses import dataclass, replace

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.sample import Sample
from cutwise.scoring.amounts import ActionValues
from cutwise.scoring.backend import InMemory
from cutwise.stats.interval import Interval
from cutwise.stats.uplift import Stakes


@dataclass(frozen=True)
class Gain:
    """The gain of acting on the `flagged` of some `rows`, beyond acting on none.

    Attributes:
        treated: How many of the flagged rows were treated in the experiment, and `controls` how many were not.
        rate_treated: The share of positives among those treated rows, and `rate_controls` among those controls.
        outcomes: The change in the number of positives, with a 95% interval. None if either group has no row.
        money: What that change is worth, less the cost of the actions.
        name: That of a segment or a period, and `column` is where it comes from.
    """

    rows: float
    flagged: float
    treated: int
    controls: int
    rate_treated: float | None
    rate_controls: float | None
    outcomes: Interval | None
    money: Interval | None
    name: str = ""
    column: str | None = None

    @classmethod
    def of(cls, stakes: Stakes, flags: Floats, name: str = "") -> "Gain":
        sample = stakes.sample
        groups = [each * flags for each in stakes.groups]
        treated, controls = (int(np.sum((each > 0) * sample.copies)) for each in groups)
        rates = (float(each @ sample.is_positive / each.sum()) if each.any() else None for each in groups)
        in_outcomes = replace(stakes, outcome=np.ones(len(flags)), action=np.zeros(len(flags)))
        return cls(
            float(sample.people.sum()),
            float(sample.people @ flags),
            treated,
            controls,
            next(rates),
            next(rates),
            in_outcomes.gain(flags),
            stakes.gain(flags),
            name,
            sample.subject.segmented_by,
        )


def stakes_of(sample: Sample, rows: InMemory, values: ActionValues) -> Stakes:
    """A sample with its amounts. The `rows` are those of its table, in the same order."""
    return Stakes(sample, *(each + np.zeros(len(sample.scores)) for each in values.on(rows)))
