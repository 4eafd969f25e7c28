"""The part of the page that follows the slider."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cutwise.core.goals import Crossing, Custom, Payoff
from cutwise.core.metrics import COUNTS, METRICS, Metric
from cutwise.render.page.charts import Chart, Markers, chart
from cutwise.render.page.readings import Readings, interval_text
from cutwise.render.page.stops import Stops
from cutwise.render.plot.by_cutoff import CROSSING_LINES
from cutwise.render.plot.trace import Trace
from cutwise.report import words
from cutwise.report.answers import named_choices
from cutwise.report.blocks import Figure
from cutwise.stats.inference import Inference, successes_and_failures
from cutwise.study import Choice

FIGURES = ("sensitivity", "specificity", "precision", "npv", "accuracy", "f1", "flag_rate")
WITH_RANGES = ("sensitivity", "specificity", "precision", "npv")


@dataclass(frozen=True, eq=False)
class Slider:
    """One handle, which opens at the stop `start`, and the figures and charts that follow it."""

    choice: Choice
    stops: Stops
    start: int
    figures: dict[str, Metric]
    readings: Readings
    goals: dict[str, int]
    charts: list[Chart]

    scripts = ("handle.js", "slider.js")

    @classmethod
    def of(cls, choice: Choice, quoted: Iterable[float]) -> "Slider":
        near = choice.nearly_as_good
        stops = Stops.of(choice, [*quoted, *((near.low, near.high) if near else ())])
        start = stops.row_of(choice.cutoff)
        goal = choice.goal
        figures = {name: METRICS[name] for name in FIGURES}
        if goal and not isinstance(goal, Crossing) and goal.metric not in figures.values():
            figures = {"goal": goal.metric} | figures
        goals = {title: stops.row_of(each.cutoff) for title, each in named_choices(choice).values()}
        charts = list(_charts(choice, stops.trace, start))
        return cls(choice, stops, start, figures, _readings(choice, figures), goals, charts)

    @property
    def money(self) -> Payoff | None:
        return self.choice.goal if isinstance(self.choice.goal, Payoff) else None

    def for_script(self, has_room: bool) -> dict[str, Any]:
        return {
            **self.stops.for_script(has_room),
            **self.readings.for_script,
            "start": self.start,
            "chosen": words.condition(self.choice),
            "customGoal": self._custom_goal,
        }

    @property
    def _custom_goal(self) -> list[str] | None:
        """A user's own function cannot be recorded, so its value is written out at each stop."""
        if not isinstance(self.choice.goal, Custom):
            return None
        metric = self.choice.goal.metric
        return [metric.show(value) for value in metric(self.stops.table.confusion).tolist()]


def _readings(choice: Choice, figures: dict[str, Metric]) -> Readings:
    readings = Readings()
    at = readings.counts(choice.confusion)
    for name, metric in (figures | COUNTS | {name: METRICS[name] for name in ("fpr", "flagged")}).items():
        if name == "goal" and isinstance(choice.goal, Custom):
            readings.texts[name] = metric.show(metric(choice.confusion))
        else:
            readings.add(name, metric(at), metric.scale)
    for limit in choice.limits:
        readings.add_limit(limit, at)

    # At any cut-off, a row is taken to be worth as many independent rows as at the chosen one.
    sizes = Inference(choice.curve).sizes(choice.cutoff)
    for name in WITH_RANGES[: 2 if choice.prevalence else None]:
        chosen = sum(successes_and_failures(name, choice.confusion))
        worth = sizes[name] / chosen if chosen else sizes["accuracy"] / choice.confusion.total
        yes, no = successes_and_failures(name, at)
        readings.add_interval(f"{name}_range", yes / (yes + no), (yes + no) * worth)
        if own := choice.intervals.get(name):
            readings.texts[f"{name}_range"] = interval_text(own.low, own.high)
    return readings


def _charts(choice: Choice, trace: Trace, start: int) -> Iterator[Chart]:
    at, cutoffs, goal = trace.table.confusion, trace.table.cutoffs, choice.goal
    x, lines = trace.on_axis(cutoffs), [getattr(at, name) for name in CROSSING_LINES]
    flagged = Markers(start, trace.between_bars(cutoffs), upright=True, shade_to=float(trace.on_axis(None)))
    yield chart(Figure("distributions", choice), flagged)
    yield chart(Figure("crossing", choice), Markers(start, x, lines, upright=True))
    if isinstance(goal, Payoff):
        yield chart(Figure("payoff", choice), Markers(start, x, [goal.metric(at)], upright=True))
    yield chart(Figure("roc", choice), Markers(start, np.asarray(at.fpr), [at.sensitivity]))
    if not isinstance(goal, Payoff):
        yield chart(Figure("precision_recall", choice), Markers(start, np.asarray(at.sensitivity), [at.precision]))
