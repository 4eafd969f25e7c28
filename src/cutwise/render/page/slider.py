"""The part of the page that follows the slider. Every number is written out here, so the script only swaps them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cutwise.core.goals import Crossing, Limit, Payoff
from cutwise.core.metrics import COUNTS, METRICS, Confusion, Metric
from cutwise.core.text import amount
from cutwise.render.page.charts import Chart, Markers, chart
from cutwise.render.page.stops import Stops
from cutwise.render.plot.by_cutoff import CROSSING_LINES
from cutwise.render.plot.trace import Trace
from cutwise.report import words
from cutwise.report.answers import limit_in_words, named_choices
from cutwise.report.blocks import Figure
from cutwise.stats.inference import Inference, successes_and_failures
from cutwise.stats.interval import wilson, z_for
from cutwise.study import Choice

FIGURES = ("sensitivity", "specificity", "precision", "npv", "accuracy", "f1", "flag_rate")
WITH_RANGES = ("sensitivity", "specificity", "precision", "npv")


@dataclass(frozen=True, eq=False)
class Slider:
    """One handle. `texts` has what each slot says at each of its stops."""

    choice: Choice
    stops: Stops
    start: int
    figures: dict[str, Metric]
    texts: dict[str, list[str]]
    goals: dict[str, int]
    charts: list[Chart]

    script = "slider.js"

    @classmethod
    def of(cls, choice: Choice, quoted: Iterable[float]) -> "Slider":
        near = choice.nearly_as_good
        stops, goal = Stops.of(choice, [*quoted, *((near.low, near.high) if near else ())]), choice.goal
        at, start = stops.table.confusion, stops.row_of(choice.cutoff)
        figures = {name: METRICS[name] for name in FIGURES}
        if goal and not isinstance(goal, Crossing) and goal.metric not in figures.values():
            figures = {"goal": goal.metric} | figures
        shown = figures | COUNTS | {name: METRICS[name] for name in ("fpr", "flagged")}
        texts = {name: [metric.show(value) for value in metric(at).tolist()] for name, metric in shown.items()}
        texts |= {f"{name}_range": each for name, each in _ranges(choice, at, start)}
        texts["breach"] = [
            " ".join(each).strip() for each in zip(*(_breaches(limit, at) for limit in choice.limits), strict=True)
        ]
        goals = {title: stops.row_of(each.cutoff) for title, each in named_choices(choice).values()}
        return cls(choice, stops, start, figures, texts, goals, list(_charts(choice, stops.trace, start)))

    @property
    def money(self) -> Payoff | None:
        return self.choice.goal if isinstance(self.choice.goal, Payoff) else None

    @property
    def for_script(self) -> dict[str, Any]:
        """The texts are joined to keep the page small."""
        texts = {name: "|".join(each) for name, each in self.texts.items()}
        return {**self.stops.for_script, "start": self.start, "texts": texts, "chosen": words.condition(self.choice)}


def _ranges(choice: Choice, at: Confusion, start: int) -> Iterator[tuple[str, list[str]]]:
    """Wilson's intervals, with each row worth what it is at the chosen cut-off. That one has its own."""
    sizes = Inference(choice.curve).sizes(choice.cutoff)
    for name in WITH_RANGES[: 2 if choice.prevalence else None]:
        (yes, no), chosen = successes_and_failures(name, at), sum(successes_and_failures(name, choice.confusion))
        worth = sizes[name] / chosen if chosen else sizes["accuracy"] / choice.confusion.total
        with np.errstate(all="ignore"):
            lows, highs = wilson(yes / (yes + no), (yes + no) * worth, z_for(0.95))
        if own := choice.intervals.get(name):
            lows[start], highs[start] = own.low, own.high
        yield (
            name,
            [
                "" if np.isnan(low) else f"{100 * low:.1f}\N{EN DASH}{100 * high:.1f}"
                for low, high in zip(lows, highs, strict=True)
            ],
        )


def _breaches(limit: Limit, at: Confusion) -> list[str]:
    """By how much each row misses a limit."""

    def by(margin: float) -> str:
        if np.isnan(margin):
            return "Undefined"
        size = f"{-100 * margin:.3g} points" if limit.metric.scale == "share" else amount(-margin)
        return f"{size} {'under' if limit.is_floor else 'over'}"

    rows = zip(limit.holds(at), limit.margin(at).tolist(), strict=True)
    return ["" if holds else f"{by(margin)} the limit of {limit_in_words(limit)}." for holds, margin in rows]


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
