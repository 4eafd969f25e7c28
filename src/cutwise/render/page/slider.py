"""The part of the page that follows the slider. Every number is written out here, so the script only swaps them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.decimals import round_step
from cutwise.core.goals import Crossing, Payoff
from cutwise.core.metrics import COUNTS, METRICS, Metric
from cutwise.core.table import Table
from cutwise.core.text import exactly
from cutwise.render.page.charts import Chart, Markers, chart
from cutwise.render.plot.by_cutoff import CROSSING_LINES
from cutwise.render.plot.trace import MOST_POINTS, Trace
from cutwise.report.answers import named_choices
from cutwise.report.blocks import Figure
from cutwise.study import Choice

FIGURES = ("sensitivity", "specificity", "precision", "npv", "accuracy", "f1", "flag_rate")


@dataclass(frozen=True, eq=False)
class Slider:
    """The cut-offs that the slider stops at, from the lowest up. `texts` has what each slot says at each."""

    choice: Choice
    trace: Trace
    start: int
    figures: dict[str, Metric]
    texts: dict[str, list[str]]
    goals: dict[str, int]
    charts: list[Chart]

    @classmethod
    def of(cls, choice: Choice) -> "Slider":
        table, goal = _rows(choice), choice.goal
        trace, at = Trace.of(choice.curve, table), table.confusion
        rows = {cutoff: row for row, (cutoff, _) in enumerate(table)}
        figures = {name: METRICS[name] for name in FIGURES}
        if goal and not isinstance(goal, Crossing) and goal.metric not in figures.values():
            figures = {"goal": goal.metric} | figures
        texts = {
            name: [metric.show(value) for value in metric(at).tolist()]
            for name, metric in (figures | {"fpr": METRICS["fpr"]}).items()
        }
        texts |= {
            name: [metric.show(count) for count in getattr(at.restated, name).tolist()]
            for name, metric in COUNTS.items()
        }
        texts["cutoff"] = list(map(exactly, rows))
        allowed = choice.criterion.problem.allows(at) if choice.criterion else [True] * len(table)
        texts["breach"] = ["" if each else "Outside the limits." for each in allowed]

        goals = {title: rows[each.cutoff] for title, each in named_choices(choice).values()}
        start = goals["Chosen"]
        return cls(choice, trace, start, figures, texts, goals, list(_charts(choice, trace, start)))

    @property
    def for_script(self) -> dict[str, Any]:
        trace = self.trace
        below, above = map(self.choice.curve.as_decimals, (trace.below, trace.above))
        numbers = {"cutoffs": trace.table.cutoffs, "below": below, "above": above}
        return {
            "start": self.start,
            "sign": trace.table.subject.sign,
            "texts": self.texts,
            **{name: _for_json(values) for name, values in numbers.items()},
        }


def _for_json(values: Floats) -> list[float | None]:
    return [each if math.isfinite(each) else None for each in values.tolist()]


def _rows(choice: Choice) -> Table:
    """The choice's points and, if those are not all, the round cut-offs that people are likely to type."""
    curve, table = choice.curve, choice.points(MOST_POINTS)
    if Trace.of(curve, table).is_thinned:
        grid = curve.grid()
        step = round_step(0, float(grid[1] - grid[0]))
        table = curve.table(step=step, prevalence=choice.prevalence).including(table)
    return table[:: -curve.subject.sign]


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
