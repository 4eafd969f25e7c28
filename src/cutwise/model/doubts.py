"""What a fit did to the terms, and what is suspect in it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cutwise.core.arrays import Floats, thinned
from cutwise.core.sample import Sample
from cutwise.core.sorting import tally_of
from cutwise.core.wording import fitting as wording
from cutwise.core.wording.note import Note
from cutwise.model.features import Feature
from cutwise.model.learning import Learned

GIVEAWAY_AUC = 0.98
FEWEST_ROWS_A_LEVEL = 10
"""With fewer, on average, a category's levels would tell the classes apart by chance."""


def doubts(features: Sequence[Feature], whole: Learned, sample: Sample) -> Iterator[Note]:
    rows = np.concatenate([thinned(np.flatnonzero(each)) for each in (sample.is_positive, ~sample.is_positive)])
    sample = sample.where(rows)
    for feature in features:
        aucs = [tally_of(replace(sample, scores=scores)).auc() for scores in _as_scores(feature.on(rows), sample)]
        auc = max((max(each, 1 - each) for each in aucs), default=0)
        if auc >= GIVEAWAY_AUC:
            yield wording.gives_label_away(feature.name, auc)
    held = whole.estimate.separating & whole.estimate.active
    for marked, note in ((held & whole.one_class, wording.one_class), (held & ~whole.one_class, wording.separated)):
        if marked.any():
            yield note(whole.names(marked))


def _as_scores(feature: Feature, sample: Sample) -> Iterator[Floats]:
    """The ways in which a feature could rank the rows by itself: a blank may be the highest value or the lowest."""
    if feature.levels is not None:
        if len(feature.levels) <= max(len(feature.values) / FEWEST_ROWS_A_LEVEL, 2):
            yield (feature.totals(sample.is_positive) / np.maximum(feature.sizes, 1))[feature.values]
    elif feature.present.all():
        yield feature.values
    else:
        for end in (np.finfo(float).min, np.finfo(float).max):
            yield np.where(feature.present, feature.values, end)
