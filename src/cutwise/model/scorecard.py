"""A fitted scorecard, with the cross-validated curve of its totals."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cutwise.core.arrays import Floats, Ints
from cutwise.core.decimals import round_step
from cutwise.core.progress import Progress
from cutwise.core.sorting import tally_of
from cutwise.model.fit import Fit
from cutwise.model.learning import learn
from cutwise.model.points import CardForm, learn_card
from cutwise.model.preparing import Prepared
from cutwise.scoring.backend import InMemory
from cutwise.scoring.scorers import Card, Model, log_odds
from cutwise.stats.inference import Inference
from cutwise.stats.interval import Interval
from cutwise.stats.strata import RiskLine

MOST_TOTALS = 201


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Scorecard(Fit):
    """A card of whole points, whose total is the score. `fit` makes one with `points=True`.

    Attributes:
        full_auc: The cross-validated AUC of the full curved model that the card imitates, on the same folds.
        full_features: How many features that model has.
    """

    model: Card
    full_auc: float
    full_features: int

    @cached_property
    def risks(self) -> dict[int, Interval]:
        """The card's risk at each total, with a 95% interval. A card with over 200 totals gives evenly spaced ones."""
        card, tally = self.model, self.tally
        line = RiskLine.of_tally(
            tally, self.subject.sign, sum(Inference(self).class_sizes()) / (tally.positives + tally.negatives)
        )
        shift = log_odds(self.prevalence) - log_odds(tally.positives / (tally.positives + tally.negatives))
        low, high = card.bounds
        step = 1 if high - low < MOST_TOTALS else int(round_step(low, high) / 10)
        totals = range(-(-low // step) * step, high + 1, step)
        return {total: line.interval(total, card.log_odds(total), shift) for total in totals}

    def points(self, data: Any) -> Floats:
        """The total of points for each row of a table."""
        return self._measure(data)


def cross_validated(
    prepared: Prepared, form: CardForm, full: Model, card: Card, progress: Progress
) -> tuple[Floats, float]:
    """The card's totals in the order of cards that had not seen the row, and the full model's AUC out of fold."""
    rows, every, folds = prepared.rows, InMemory(prepared.rows), prepared.folds
    final, sign, full_scores = full.measure(every), 1 if card.operator == ">=" else -1, list[Floats]()

    def without_each(dealt: Ints) -> Iterator[Floats]:
        for fold in range(folds.count):
            kept = rows.on(places := np.flatnonzero(dealt != fold))
            model = learn(kept, prepared.form, near=final[places]).model()
            full_scores.append(model.measure(every))
            yield sign * learn_card(kept, model, form).measure(every)

    totals = sign * folds.in_held_out_order(rows, sign * card.measure(every), without_each, progress)
    of_full = folds.in_held_out_order(
        rows, final, lambda _: [full_scores.pop(0) for _ in range(folds.count)], lambda _: None
    )
    return totals + 0.0, tally_of(prepared.sample.ranked_by(of_full)).auc()
