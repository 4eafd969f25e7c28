"""What a rule did on new rows, gathered for a check."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cutwise.core.columns import Columns, has_column
from cutwise.core.curve import Curve
from cutwise.core.sample import Roles, take_sample
from cutwise.data.frames import gather
from cutwise.rule.format import RuleFile
from cutwise.rule.survey import Survey
from cutwise.scoring.backend import InMemory

FLAG, UNSCORED = 1, 0
"""A row that gets no decision is not found, and so counts as not flagged."""


@dataclass(frozen=True)
class Observed:
    """The curve of every row's score, and that of the labelled rows' flags, if there are labels."""

    scored: Curve
    decided: Curve | None
    survey: Survey


def roles_in(rule: RuleFile, names: Sequence[str], counts: str | None, weights: str | None) -> Roles:
    """How to take a table with these columns."""

    def if_there(name: str | None) -> str | None:
        return name if name and has_column(names, name) else None

    counts, weights = counts or if_there(rule.counts), weights or if_there(rule.weights)
    return Roles(
        rule.labels.column,
        rule.scorer.column,
        rule.labels.classes,
        rule.scorer.operator == "<=",
        counts,
        weights,
        "drop",
    )


def observed_in(
    rule: RuleFile, columns: Columns, labels: Any, index: Any, counts: str | None, weights: str | None
) -> Observed:
    """`labels` names a column or gives the labels. Those in a pandas series must have the table's `index`."""
    rows, roles = InMemory(columns), roles_in(rule, columns.names, counts, weights)
    measure = rule.scorer.measure(rows)
    scores, flags = rule.scorer.scores(rows, measure), rule.policy.flags(rule.scorer, rows, measure)
    width = None if rule.scorer.adds_scores else rows.width(roles.score)
    masses = {name: columns.numbers(name) for name in (roles.counts, roles.weights) if name}
    unlabelled = replace(gather({roles.label: np.zeros(len(scores), bool), **masses}), notes=columns.notes)
    scored, decided = Curve.of(take_sample(unlabelled, replace(roles, positive=True, width=width), scores)), None
    if isinstance(labels, str):
        roles = replace(roles, label=columns.find(labels))
    elif labels is not None:
        columns = gather({roles.label: labels, "the data": scores if index is None else index, **masses})
    if has_column(columns.names, roles.label):
        decided = Curve.of(take_sample(columns, replace(roles, lower_is_positive=False), rows.fill(flags, UNSCORED)))
    return Observed(scored, decided, Survey.of(rule, rows))
