"""Which features a fit rests on, and what is suspect in it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cutwise.core.arrays import Bools, Floats, Ints, thinned
from cutwise.core.sample import Sample
from cutwise.core.sorting import tally_of
from cutwise.core.wording import fitting as wording
from cutwise.core.wording.note import Note
from cutwise.model.bases import Form
from cutwise.model.features import Feature, Training
from cutwise.model.folds import Folds
from cutwise.model.learning import Learned, learn
from cutwise.scoring.backend import InMemory
from cutwise.scoring.scorers import Model

GIVEAWAY_AUC = 0.98
FEWEST_UNUSUAL = 30
MOST_ROWS_A_CLASS = 10_000
STRONG_AUC = 0.75
MOST = 2 / 3
"""Features carry the AUC if by themselves they reach a strong one, and this share of its height above 0.5."""
CLEAR_LOSS = 0.05
"""The AUC must also fall by this much without them. Near 1, half as much is enough."""


def on_the_terms(whole: Learned) -> Iterator[Note]:
    held = whole.estimate.separating & whole.estimate.active
    for marked, note in ((held & whole.one_class, wording.one_class), (held & ~whole.one_class, wording.separated)):
        if marked.any():
            yield note(whole.names(marked))


def _varies_only_in_positives(feature: Feature, is_positive: Bools) -> bool:
    """Whether a feature leaves its usual value only in positives, as a sum spent does among a shop's visitors."""
    is_known = ~np.isnan(feature.values)
    if not is_known.any():
        return False
    is_unusual = is_known & (feature.values != np.median(thinned(feature.values[is_known])))
    return bool(np.count_nonzero(is_unusual) >= FEWEST_UNUSUAL and is_positive[is_unusual].all())


class Strengths:
    """The AUC of each of a model's features `alone`, from the strongest down. A long table is judged on a sample."""

    def __init__(self, model: Model, rows: Training, sample: Sample) -> None:
        classes = (np.flatnonzero(each) for each in (rows.is_positive, ~rows.is_positive))
        kept: Ints = np.sort(np.concatenate([each[:: len(each) // MOST_ROWS_A_CLASS + 1] for each in classes]))
        self._rows, self._sample = rows.on(kept), sample.where(kept)
        self._effects = {each.column: each.on(InMemory(self._rows)) for each in model.features}
        aucs = {name: self._auc(effects) for name, effects in self._effects.items()}
        self.alone = dict(sorted(((name, max(auc, 1 - auc)) for name, auc in aucs.items()), key=lambda each: -each[1]))

    def _auc(self, scores: Floats) -> float:
        return tally_of(replace(self._sample, scores=scores)).auc()

    def doubts(self, auc: float, form: Form) -> Iterator[Note]:
        """Questions about the features that may be known only after the outcome."""
        notes = list(self._carrying(auc, form))
        asked = {name for note in notes for name in note.fields["features"]}
        others = (each for each in self._rows.features if each.name in self.alone.keys() - asked)
        suspects = [each.name for each in others if _varies_only_in_positives(each, self._rows.is_positive)]
        yield from [*notes, wording.only_in_positives(suspects)] if suspects else notes

    def _carrying(self, auc: float, form: Form) -> Iterator[Note]:
        """A question about the one or two features that carry the model's `auc`, with the AUC of a fit without them."""
        names = list(self.alone)
        if giveaways := [name for name in names if self.alone[name] >= GIVEAWAY_AUC]:
            yield wording.carries_the_auc(giveaways, self._auc_without(giveaways, form))
            return
        least_loss = np.clip((1 - auc) / 2, CLEAR_LOSS / 2, CLEAR_LOSS)
        for suspects in (names[:1], names[:2])[: len(names) - 1]:
            own = np.sum([self._effects[name] for name in suspects], axis=0)
            rest = np.sum([self._effects[name] for name in names if name not in suspects], axis=0)
            whole = self._auc(own + rest)
            is_strong = self._auc(own) >= max(STRONG_AUC, 0.5 + MOST * (whole - 0.5))
            # The others can only gain from being fitted again, so most features are cleared without a fit.
            if self._auc(rest) > whole - least_loss:
                continue
            if not is_strong:
                return
            if (without := self._auc_without(suspects, form)) <= auc - least_loss:
                yield wording.carries_the_auc(suspects, without)
                return

    def _auc_without(self, names: list[str], form: Form) -> float:
        rows = self._rows.renumbered([each for each in self._rows.features if each.name not in names])
        if not rows.features:
            return 0.5
        learned = learn(rows, form)
        final, folds = learned.model().measure(InMemory(rows)), replace(Folds.suiting(rows), repeats=1)
        return self._auc(folds.log_odds(rows, form, learned, final, lambda stage: None))
