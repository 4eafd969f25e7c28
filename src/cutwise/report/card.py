"""The sections on a scorecard: its lines, the risk at each total, and what it gives up."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import Any

from cutwise.core.decimals import round_step
from cutwise.core.text import counted, exactly
from cutwise.model.scorecard import Scorecard
from cutwise.report import words
from cutwise.report.blocks import Block, Column, Figure, Lines, Row, Section, Sentence, Table
from cutwise.scoring.effects import Category, Steps
from cutwise.scoring.scorers import Card

PART = "Scorecard"
MOST_AT_A_GLANCE = 21


def lines_of(effect: Steps | Category) -> Iterator[tuple[str, int]]:
    """One column's lines on the card: the values that each is for, and its points."""
    if isinstance(effect, Category):
        levels = defaultdict(list)
        for level, points in effect.levels.items():
            levels[points].append(level if " or " not in level else f'"{level}"')
        yield from ((" or ".join(names), int(points)) for points, names in sorted(levels.items()))
        others = {"blank": effect.blank, "any other": effect.other}
        others = {"blank, or any other": effect.blank} if effect.blank == effect.other else others
        yield from ((f"({name})", int(points or 0)) for name, points in others.items())
        return
    edges = list(map(exactly, effect.edges))
    ranges = [f"{low} to under {high}" for low, high in pairwise(edges)]
    ranges = [f"under {edges[0]}", *ranges, f"{edges[-1]} or more"] if edges else ["any number"]
    yield from ((f"exactly {exactly(code)}", int(points)) for code, points in effect.codes.items())
    yield from zip(ranges, map(int, effect.effects), strict=True)
    yield "(blank)", int(effect.blank)


def sections(fit: Scorecard, cutoffs: Collection[object] = ()) -> Iterator[Section]:
    """A brief report has only round totals, and those that are `cutoffs`."""
    yield Section("The scorecard", _card(fit), part=PART)
    yield Section("The risk at each total", _totals(fit, cutoffs), part=PART)


def _card(fit: Scorecard) -> Iterator[Block]:
    card = fit.model
    (low, high), riskier = card.bounds, "lower" if card.operator == "<=" else "higher"
    start = f"Start from {card.base:,.0f} points. " if card.base else ""
    yield Sentence(
        f"{start}For each column, add the points of the first line that fits. The total runs from {low:,} to {high:,}, "
        f"and a {riskier} total means a higher risk of {words.outcome(fit)}."
    )
    columns = [Column("column", "column"), Column("value", "value"), Column("points", "points", "count")]
    rows = [Row([effect.column, *line]) for effect in card.features for line in lines_of(effect)]
    yield Table("card", columns, rows)
    yield Sentence(
        f"The card has {counted(len(card.features), 'column')} and a cross-validated AUC of {fit.auc:.3f}. The full "
        f"model has {counted(fit.full_features, 'column')} and {fit.full_auc:.3f}. Each fold makes its own card, so "
        "the AUC allows for the choice of steps, columns and points."
    )


def _totals(fit: Scorecard, cutoffs: Collection[object]) -> Iterator[Block]:
    risks = fit.risks
    step = round_step(min(risks), max(risks)) if len(risks) > MOST_AT_A_GLANCE else 1
    columns = [Column("total", "total", "count"), Column("risk", "risk", "share")]
    columns.append(Column("", "95% interval", "share", interval="bounds"))
    rows = [
        Row([total, risk.value, risk], shown="full" if total % step and total not in cutoffs else "everywhere")
        for total, risk in risks.items()
    ]
    yield Table("totals", columns, rows)
    yield Sentence(
        "These risks lie on a smooth curve, so the share of positives at one total may differ from its risk. Few rows "
        "or none had the most extreme totals, so those risks are the least sure.",
        "aside",
    )
    values, low, high = ([getattr(each, end) for each in risks.values()] for end in ("value", "low", "high"))
    series = {"risk": (list(risks), values)}
    yield Figure(
        "lines", Lines("Risk at each total", "Total of points", "Risk", series, in_percent="y", band=(low, high))
    )


def methods(card: Card) -> str:
    """How the card was made, for a paper."""
    return (
        f"A points score was derived from that model, with {counted(len(card.features), 'predictor')} "
        f"({', '.join(map(words.brief, card.inputs))}). Each effect was approximated by at most six steps, which were "
        "monotone unless the data clearly showed otherwise. Predictors were added by forward selection to reproduce "
        "the model's log odds, and their effects were rounded to whole points."
    )


def record(fit: Scorecard) -> dict[str, Any]:
    lines = [
        {"column": effect.column, "value": value, "points": points}
        for effect in fit.model.features
        for value, points in lines_of(effect)
    ]
    risks = [{"total": total, "risk": risk} for total, risk in fit.risks.items()]
    return {"base": int(fit.model.base), "lines": lines, "risks": risks, "full_auc": fit.full_auc}
