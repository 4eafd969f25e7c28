"""The part of the page in which the two cut-offs of a grey zone move."""

from dataclasses import dataclass
from typing import Any

from cutwise.core.metrics import Confusion
from cutwise.render.page.charts import Chart, Markers, chart
from cutwise.render.page.readings import Readings, interval_text
from cutwise.render.page.stops import Stops
from cutwise.report.blocks import Figure
from cutwise.report.glossary import ZONE_NAMES
from cutwise.report.rule_parts import RANGES, score_ranges
from cutwise.rule.outcome import Outcome
from cutwise.stats.inference import Inference
from cutwise.study import Choice


@dataclass(frozen=True, eq=False)
class Handles:
    """The handle that rules out and the one that rules in: the stops at which they `start`, and what follows them."""

    choice: Choice
    stops: Stops
    start: list[int]
    readings: Readings
    chart: Chart

    scripts = ("handle.js", "zones.js")
    zone_names = ZONE_NAMES

    @classmethod
    def of(cls, choice: Choice) -> "Handles":
        stops = Stops.of(choice.single, choice.cutoffs.values())
        start = list(map(stops.row_of, choice.cutoffs.values()))
        places = stops.trace.between_bars(stops.table.cutoffs)
        end = float(stops.trace.on_axis(None))
        markers = (
            Markers(row, places, upright=True, shade_to=end, zone=zone)
            for row, zone in zip(start, ("review", "yes"), strict=True)
        )
        return cls(choice, stops, start, _readings(choice), chart(Figure("zones", choice), *markers))

    def for_script(self, has_room: bool) -> dict[str, Any]:
        ranges = RANGES[self.choice.operator]
        return {**self.stops.for_script(has_room), **self.readings.for_script, "start": self.start, "ranges": ranges}


def _readings(choice: Choice) -> Readings:
    readings = Readings()
    passed = readings.counts(choice.here.passed, "-out")
    flagged = readings.counts(choice.here.confusion, "-in")
    outcome = Outcome(flagged, passed)
    reviewed = outcome.reviewed
    left_alone = Confusion(passed.fn, passed.tn, passed.tp, passed.fp, passed.prevalence)
    if passed.unfinished:
        left_alone = left_alone.of_people(passed.people[1] - passed.people[0], passed.people[1])

    worth = Inference(choice.curve).sizes(choice.cutoffs["rule_in"])["flag_rate"] / choice.confusion.total
    for zone, counts in zip(choice.zones, (flagged, reviewed, left_alone), strict=True):
        name = zone.decision
        readings.add(f"{name}-rows", counts.flagged, "count")
        readings.add(f"{name}-positives", counts.population.tp, "count")
        readings.add(f"{name}-share", counts.flag_rate, "share")
        readings.add(f"{name}-risk", counts.precision, "share")
        readings.add_interval(f"{name}-interval", counts.precision, counts.flagged * worth)
        if zone.risk:
            readings.texts[f"{name}-interval"] = interval_text(zone.risk.low, zone.risk.high)
    readings.texts.update({f"{name}-range": text for name, text in score_ranges(choice).items()})
    readings.add("sensitivity", passed.sensitivity, "share")
    readings.add("specificity", flagged.specificity, "share")

    if choice.amounts and not choice.amounts.columns:
        wide = passed.population
        narrow = flagged.population
        rows = (wide.tp, narrow.fp, wide.fn, narrow.tn, reviewed.flagged)
        money = sum(count * each for count, each in zip(rows, choice.amounts.numbers, strict=True))
        readings.add("money", money, "count")
    for limit in choice.limits:
        if limit in choice.recipe.review_limits:
            readings.add_limit(limit, reviewed)
        else:
            readings.add_limit(limit, outcome.counts_for(limit.metric))
    return readings
