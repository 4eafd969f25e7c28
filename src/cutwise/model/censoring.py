"""Features that predict when follow-up ends, such as the year of entry.

The weights for censoring are the same for all values of a feature. If follow-up ends sooner for some values, their
early events are seen but their event-free rows are not. A model would then learn the censoring as if it were risk.
"""

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.sample import Sample
from cutwise.data.signs import CLEAR_Z
from cutwise.model.features import Feature

SMALL_IMBALANCE = 0.1
"""In standard deviations. Below this, two groups are usually taken to be balanced."""
MOST_LEVELS = 20


def predicts_censoring(feature: Feature, sample: Sample) -> bool:
    """Whether the weighted rows with a known outcome clearly differ from all the rows in this feature."""
    if sample.follow_up is None or not sample.follow_up.is_unknown.any():
        return False
    people = sample.people
    excess = sample.masses - people

    def is_unbalanced(values: Floats) -> bool:
        centred = values - np.average(values, weights=people)
        deviations = excess * centred
        spread, error = np.sqrt([np.average(centred**2, weights=people), sample.variance_of_sum(deviations)])
        return bool(abs(deviations.sum()) > max(SMALL_IMBALANCE * spread * people.sum(), CLEAR_Z * error))

    if feature.levels is None:
        places, sizes = np.unique(feature.values, return_inverse=True, return_counts=True)[1:]
        return is_unbalanced((np.cumsum(sizes) - sizes / 2)[places])
    commonest = np.argsort(-feature.sizes[:-1], kind="stable")[:MOST_LEVELS]
    return any(is_unbalanced((feature.values == level) * 1.0) for level in commonest)
