"""The part of the page that follows the slider. Every number is written out here, so the script only swaps them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.decimals import round_step
from cutwise.core.goals import Payoff
from cutwise.core.metrics import COUNTS, METRICS, Metric
from cutwise.core.table import Table
from cutwise.core.text import exactly
from cutwise.render import plot
from cutwise.render.page.charts import Chart, Markers, chart
from cutwise.render.page.opening import named_choices
from cutwise.render.plot.by_cutoff import CROSSING_LINES
from cutwise.render.plot.trace import MOST_POINTS, Trace
from cutwise.study import Study

FIGURES = ("sensitivity", "specificity", "precision", "npv", "accuracy", "f1", "flag_rate")


@dataclass(frozen=True, eq=False)
class Explorer:
    """Rows from the lowest cut-off up. `texts` has, for each slot in the page, what it says at each row."""

    trace: Trace
    start: int
    figures: dict[str, Metric]
    texts: dict[str, list[str]]
    goals: dict[str, int]
    charts: list[Chart]

    @classmethod
    def of(cls, study: Study) -> "Explorer":
        table, goal = _rows(study), study.choice.goal
        trace, at = Trace.of(study.curve, table), table.confusion
        rows = {cutoff: row for row, (cutoff, _) in enumerate(table)}
        figures = {name: METRICS[name] for name in FIGURES}
        if goal and goal.metric.better and goal.name not in (*figures, "balance", "prevalence"):
            figures = {"goal": goal.metric} | figures
        texts = {
            name: [metric.show(value) for value in metric(at).tolist()]
            for name, metric in (figures | {"fpr": METRICS["fpr"]}).items()
        }
        texts |= {name: [metric.show(count) for count in getattr(at, name).tolist()] for name, metric in COUNTS.items()}
        texts["cutoff"] = list(map(exactly, rows))
        allowed = study.choice.criterion.problem.allows(at) if study.choice.criterion else [True] * len(table)
        texts["breach"] = ["" if each else "Outside the limits." for each in allowed]

        goals = {title: rows[each.cutoff] for title, each in named_choices(study).items()}
        start = goals["Chosen"]
        return cls(trace, start, figures, texts, goals, list(_charts(study, trace, start)))

    @property
    def for_script(self) -> dict[str, Any]:
        trace = self.trace
        numbers = {"cutoffs": trace.table.cutoffs, "below": trace.below, "above": trace.above}
        return {
            "start": self.start,
            "sign": trace.table.subject.sign,
            "texts": self.texts,
            **{name: _for_json(values) for name, values in numbers.items()},
        }


def _for_json(values: Floats) -> list[float | None]:
    return [each if math.isfinite(each) else None for each in values.tolist()]


def _rows(study: Study) -> Table:
    """The study's points and, if those are not all, the round cut-offs that people are likely to type."""
    curve, table = study.curve, study.points(MOST_POINTS)
    if Trace.of(curve, table).is_thinned:
        grid = curve.grid()
        step = round_step(0, float(grid[1] - grid[0]))
        table = curve.table(step=step, prevalence=study.choice.prevalence).including(table)
    return table[:: -curve.subject.sign]


def _charts(study: Study, trace: Trace, start: int) -> Iterator[Chart]:
    at, cutoffs, goal = trace.table.confusion, trace.table.cutoffs, study.choice.goal
    x, lines = trace.on_axis(cutoffs), [getattr(at, name) for name in CROSSING_LINES]
    flagged = Markers(start, trace.between_bars(cutoffs), upright=True, shade_to=float(trace.on_axis(None)))
    yield chart(plot.distributions, study, flagged)
    yield chart(plot.crossing, study, Markers(start, x, lines, upright=True))
    if isinstance(goal, Payoff):
        yield chart(plot.payoff, study, Markers(start, x, [goal.metric(at)], upright=True))
    yield chart(plot.roc, study, Markers(start, np.asarray(at.fpr), [at.sensitivity]))
    if not isinstance(goal, Payoff):
        yield chart(plot.precision_recall, study, Markers(start, np.asarray(at.sensitivity), [at.precision]))
