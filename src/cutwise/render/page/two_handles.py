"""The part of the page in which two cut-offs move. There are too many pairs to write out, so its script adds up."""

from dataclasses import dataclass
from typing import Any

from cutwise.render.page.charts import Chart, Markers, chart
from cutwise.render.page.stops import Stops
from cutwise.report.blocks import Figure
from cutwise.stats.inference import Inference
from cutwise.study import Plan


@dataclass(frozen=True, eq=False)
class Handles:
    """The stops of both handles, and the rows at which the one that rules out and the one that rules in `start`."""

    plan: Plan
    stops: Stops
    start: list[int]
    chart: Chart

    script = "zones.js"

    @classmethod
    def of(cls, plan: Plan) -> "Handles":
        stops = Stops.of(plan.single, plan.cutoffs.values())
        start, places = list(map(stops.row_of, plan.cutoffs.values())), stops.trace.between_bars(stops.table.cutoffs)
        end = float(stops.trace.on_axis(None))
        markers = (
            Markers(row, places, upright=True, shade_to=end, handle=name)
            for row, name in zip(start, ("out", "in"), strict=True)
        )
        return cls(plan, stops, start, chart(Figure("zones", plan), *markers))

    @property
    def for_script(self) -> dict[str, Any]:
        plan, at = self.plan, self.stops.table.confusion
        amounts = plan.amounts if plan.amounts and not plan.amounts.columns else None
        return {
            **self.stops.for_script,
            "start": self.start,
            "tp": at.tp.tolist(),
            "fp": at.fp.tolist(),
            "classes": [plan.curve.positives, plan.curve.negatives],
            "worth": Inference(plan.decided).sizes(1)["flag_rate"] / plan.confusion.total,
            "amounts": amounts and [amounts.tp, amounts.fp, amounts.fn, amounts.tn, amounts.review],
            "floors": {each.metric.name: each.bound for each in plan.limits},
            "most": plan.most_reviewed,
        }
