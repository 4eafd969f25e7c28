"""What a fit did to the table, and what is suspect in it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.columns import Columns
from cutwise.core.labels import meaning
from cutwise.core.sample import Sample
from cutwise.core.sorting import tally_of
from cutwise.core.text import counted, listed
from cutwise.model.estimate import Estimate
from cutwise.model.features import BLANKS, Design, Feature

GIVEAWAY_AUC = 0.98


def _positive_shares(feature: Feature, sample: Sample) -> Floats:
    return np.bincount(feature.values, sample.is_positive) / np.bincount(feature.values)


def _own_auc(feature: Feature, sample: Sample) -> float:
    scores = feature.values if feature.levels is None else _positive_shares(feature, sample)[feature.values]
    auc = tally_of(replace(sample, scores=scores)).auc()
    return max(auc, 1 - auc)


def blanks_in(columns: Columns, feature: Feature) -> str:
    words = f"{np.count_nonzero(~feature.present):,} in {feature.name}"
    if feature.levels is None:
        return words
    spelt = [each for each in columns.categories(feature.name).values if each and meaning(each) in BLANKS]
    return words + f" (counting {listed(spelt)}; --category keeps such text as a level)" * bool(spelt)


def _levels_of_one_class(feature: Feature, sample: Sample) -> list[str]:
    if feature.levels is None:
        return []
    shares = _positive_shares(feature, sample)
    return [f"{feature.name} = {level}" for level, share in zip(feature.levels, shares, strict=True) if share in (0, 1)]


def preparation(
    set_aside: dict[str, str], blanks: Sequence[str], features: Sequence[Feature], design: Design
) -> Iterator[str]:
    if set_aside:
        yield f"Set aside: {', '.join(f'{name} ({reason})' for name, reason in set_aside.items())}."
    names = [term for feature in features for term in feature.terms]
    if dropped := [name for name, kept in zip(names, design.kept, strict=True) if not kept]:
        yield f"{counted(len(dropped), 'term')} dropped as exactly collinear with earlier ones: {'; '.join(dropped)}."
    if blanks:
        yield f"Blanks: {', '.join(blanks)}."


def doubts(features: Sequence[Feature], whole: Estimate, sample: Sample) -> Iterator[str]:
    for feature in features:
        if (auc := _own_auc(feature, sample)) >= GIVEAWAY_AUC:
            yield (
                f"{feature.name} all but gives the label away (AUC {auc:.3f} on its own). "
                "If it is known only after the outcome, leave it out with --ignore."
            )
    if whole.penalised:
        pure = [level for feature in features for level in _levels_of_one_class(feature, sample)]
        where = f" (only one class has {listed(pure, 4)})" if pure else ""
        yield (
            f"The classes are separated{where}, so the plain fit has no finite answer. "
            "A weak penalty keeps the coefficients finite; p-values and intervals do not hold for it and are left out."
        )
