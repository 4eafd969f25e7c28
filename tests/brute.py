"""The right answers, from the definitions: row by row, in exact arithmetic, and without cutwise."""

from fractions import Fraction

import numpy as np


def counts_at(labels, scores, cutoff, *, lower=False, weights=None):
    """tp, fp, fn and tn."""
    labels, scores = np.asarray(labels, bool), np.asarray(scores)
    weights = np.ones(len(labels), int) if weights is None else np.asarray(weights)
    flagged = np.zeros(len(labels), bool) if cutoff is None else scores <= cutoff if lower else scores >= cutoff
    cells = (flagged & labels, flagged & ~labels, ~flagged & labels, ~flagged & ~labels)
    return tuple(weights[cell].sum().item() for cell in cells)


def every_split(labels, scores):
    return [counts_at(labels, scores, cutoff) for cutoff in [None, *np.unique(scores)[::-1]]]


def auc(labels, scores):
    labels, scores = np.asarray(labels, bool), np.asarray(scores)
    positives, negatives = scores[labels][:, None], scores[~labels]
    doubled = 2 * int((positives > negatives).sum()) + int((positives == negatives).sum())
    return Fraction(doubled, 2 * len(positives) * len(negatives))


def _kappa(tp, fp, fn, tn):
    total = tp + fp + fn + tn
    by_chance = ((tp + fp) * (tp + fn) + (fn + tn) * (fp + tn)) / total**2
    return ((tp + tn) / total - by_chance) / (1 - by_chance)


def _signed_square_of_mcc(tp, fp, fn, tn):
    return (tp * tn - fp * fn) * abs(tp * tn - fp * fn) / ((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))


MERITS = {
    "balance": lambda tp, fp, fn, tn: -abs(tp / (tp + fn) - tn / (tn + fp)),
    "youden": lambda tp, fp, fn, tn: tp / (tp + fn) + tn / (tn + fp),
    "topleft": lambda tp, fp, fn, tn: -((fn / (tp + fn)) ** 2) - (fp / (tn + fp)) ** 2,
    "gmean": lambda tp, fp, fn, tn: tp * tn,
    "accuracy": lambda tp, fp, fn, tn: tp + tn,
    "f1": lambda tp, fp, fn, tn: 2 * tp / (2 * tp + fp + fn),
    "f2": lambda tp, fp, fn, tn: 5 * tp / (5 * tp + fp + 4 * fn),
    "kappa": _kappa,
    "mcc": _signed_square_of_mcc,
    "prevalence": lambda tp, fp, fn, tn: -abs((tp + fp) - (tp + fn)),
    "precision": lambda tp, fp, fn, tn: tp / (tp + fp),
    "npv": lambda tp, fp, fn, tn: tn / (tn + fn),
    "sensitivity": lambda tp, fp, fn, tn: tp,
    "fpr": lambda tp, fp, fn, tn: -fp,
}


def optima(splits, merit):
    """The (tp, fp) of every best split. `merit` takes four Fractions, and gives None where a split is ruled out."""
    merits = {}
    for counts in splits:
        try:
            merits[counts[:2]] = merit(*map(Fraction, counts))
        except ZeroDivisionError:
            continue
    best = max((each for each in merits.values() if each is not None), default=None)
    return [point for point, each in merits.items() if each is not None and each == best]


def preferred(ties):
    """Drop those that another improves on, then take the one that flags the fewest."""
    return min((a for a in ties if not any(b != a and b[0] >= a[0] and b[1] <= a[1] for b in ties)), key=sum)


def ties_of(choice):
    return [(at.tp, at.fp) for _, at in choice.ties]


def random_sample(seed, rows=None):
    """Both classes, with scores that may be tied, negative, tiny or huge."""
    rng = np.random.default_rng(seed)
    rows = rows or rng.integers(2, 60)
    labels = rng.permutation(np.append(rng.random(rows - 2) < rng.uniform(0.1, 0.9), [True, False]))
    scores = rng.normal(size=rows) + labels * rng.uniform(0, 2)
    shapes = [scores, scores.round(), scores.round(1), 1 / (1 + np.exp(-scores)), scores * 1e-40, scores * 1e40]
    return labels, shapes[seed % len(shapes)]


def random_risks(seed, rows):
    """Labels, and distinct probabilities that they were drawn from."""
    rng = np.random.default_rng(seed)
    risks = rng.beta(2, 3, rows)
    return rng.random(rows) < risks, risks
