"""The figures that follow a handle: their formulas for the script, and their texts at the chosen cut-offs."""

import math
from dataclasses import dataclass, field
from typing import Any

from cutwise.core.goals import Limit
from cutwise.core.metrics import COUNTS, Confusion, Number, Scale, in_words
from cutwise.render.page.formulas import Formulas
from cutwise.report.answers import limit_in_words
from cutwise.stats.interval import wilson, z_for


@dataclass(frozen=True, eq=False)
class Readings:
    """By the name of a slot on the page: the `texts` that it opens with, and how the script fills it in."""

    formulas: Formulas = field(default_factory=Formulas)
    texts: dict[str, str] = field(default_factory=dict)
    slots: dict[str, list[str | int]] = field(default_factory=dict)
    limits: list[dict[str, Any]] = field(default_factory=list)

    def counts(self, start: Confusion, handle: str = "") -> Confusion:
        """The confusion matrix at a handle, whose four counts the script supplies."""
        tp, fp, fn, tn = (self.formulas.input(name + handle, getattr(start, name)) for name in COUNTS)
        at = Confusion(tp, fp, fn, tn, start.prevalence)
        if start.unfinished is None:
            return at
        people = self.formulas.input(f"people{handle}", start.people[0])
        return at.of_people(people, start.people[1])

    def add(self, name: str, figure: Number, scale: Scale) -> None:
        self.slots[name] = [scale, figure.place]
        self.texts[name] = in_words(figure.item(), scale)

    def add_interval(self, name: str, share: Number, size: Number) -> None:
        """Wilson's 95% interval for a share of `size` independent rows."""
        low, high = wilson(share, size, z_for(0.95))
        self.slots[name] = ["interval", low.place, high.place]
        self.texts[name] = interval_text(low.item(), high.item())

    def add_limit(self, limit: Limit, at: Confusion) -> None:
        self.limits.append(
            {
                "holds": self.formulas.place_of(limit.holds(at)),
                "margin": self.formulas.place_of(limit.margin(at)),
                "isShare": limit.metric.scale == "share",
                "words": f"{'under' if limit.is_floor else 'over'} the limit of {limit_in_words(limit)}.",
            }
        )

    @property
    def for_script(self) -> dict[str, Any]:
        return {"steps": self.formulas.steps, "slots": self.slots, "limits": self.limits, "texts": self.texts}


def interval_text(low: float, high: float) -> str:
    return "" if math.isnan(low) else f"{100 * low:.1f}\N{EN DASH}{100 * high:.1f}"
