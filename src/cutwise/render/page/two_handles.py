"""The part of the page in which two cut-offs move. There are too many pairs to write out, so its script adds up."""

import math
from dataclasses import dataclass
from typing import Any

from cutwise.render.page.charts import Chart, Markers, chart
from cutwise.render.page.stops import Stops
from cutwise.report.blocks import Figure
from cutwise.stats.inference import Inference
from cutwise.study import Choice


@dataclass(frozen=True, eq=False)
class Handles:
    """The stops of both handles, and the rows at which the one that rules out and the one that rules in `start`."""

    choice: Choice
    stops: Stops
    start: list[int]
    chart: Chart

    script = "zones.js"

    @classmethod
    def of(cls, choice: Choice) -> "Handles":
        stops = Stops.of(choice.single, choice.cutoffs.values())
        start, places = list(map(stops.row_of, choice.cutoffs.values())), stops.trace.between_bars(stops.table.cutoffs)
        end = float(stops.trace.on_axis(None))
        markers = (
            Markers(row, places, upright=True, shade_to=end, handle=name)
            for row, name in zip(start, ("out", "in"), strict=True)
        )
        return cls(choice, stops, start, chart(Figure("zones", choice), *markers))

    @property
    def for_script(self) -> dict[str, Any]:
        choice, at = self.choice, self.stops.table.confusion.population
        amounts = choice.amounts if choice.amounts and not choice.amounts.columns else None
        _, most = choice.recipe.reviews_allowed(choice.confusion.total)
        return {
            **self.stops.for_script,
            "start": self.start,
            "tp": at.tp.tolist(),
            "fp": at.fp.tolist(),
            "classes": [choice.confusion.restated.positives, choice.confusion.restated.negatives],
            "worth": Inference(choice.curve).sizes(choice.cutoffs["rule_in"])["flag_rate"] / choice.confusion.total,
            "amounts": amounts and [amounts.tp, amounts.fp, amounts.fn, amounts.tn, amounts.review],
            "floors": {each.metric.name: each.bound for each in choice.recipe.sides},
            "most": most if most < math.inf else None,
        }
