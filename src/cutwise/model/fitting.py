"""Fit a logistic model to a raw table, and score every row by a model that has not seen it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cutwise.core.arrays import Bools, Ints
from cutwise.core.columns import Columns
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.sample import Missing, Roles, Sample, refuse_rows, require_both_classes, take_sample
from cutwise.core.sorting import tally_of
from cutwise.core.text import listed
from cutwise.data.curves import split_sample
from cutwise.data.frames import as_columns
from cutwise.model.estimate import Estimate, estimate
from cutwise.model.features import Design, Feature, select_features
from cutwise.model.logistic import Categorical, Model, Numeric, probability
from cutwise.model.notes import blanks_in, doubts, preparation
from cutwise.stats.interval import z_for

SCORE = "probability"
FOLDS = 5
MOST_COUNTED_ROWS = 10_000_000


@dataclass(frozen=True)
class Term:
    """A coefficient in its feature's own units. `low` and `high` bound the odds ratio with 95% confidence.

    A penalised fit has no standard errors, intervals or p-values, and the intercept has no VIF.
    """

    name: str
    estimate: float
    odds_ratio: float
    vif: float | None
    std_error: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Curve):
    """The curve of a model's out-of-fold probabilities, with the `model` as fitted on all rows."""

    model: Model
    terms: tuple[Term, ...]
    penalised: bool
    folds: int
    in_sample_auc: float
    doubts: tuple[str, ...]
    sample: Sample
    columns: Columns
    roles: Roles

    @property
    def notes(self) -> tuple[str, ...]:
        return (*super().notes, *self.doubts)

    def _below_chance(self) -> str:
        return "On rows that the model has not seen, these features do no better than chance."

    def by(self, column: str) -> dict[str, Curve]:
        """The out-of-fold curve of each segment."""
        return dict(split_sample(self.sample, self.columns, column))

    def on(self, data: Any) -> Curve:
        """The model's curve on other labelled rows. Those that it cannot score are left out and counted."""
        columns = as_columns(data)
        roles = replace(self.roles, positive=self.subject.classes, missing="drop")
        curve = Curve.of(take_sample(columns, roles, probability(self.model.log_odds(columns))))
        require_both_classes(curve.subject, curve.positives, curve.negatives)
        return curve


def fit(
    data: Any,
    label: str,
    *,
    features: Sequence[str] = (),
    ignore: Sequence[str] = (),
    categories: Sequence[str] = (),
    positive: Any = None,
    counts: str | None = None,
    weights: str | None = None,
    missing: Missing = "raise",
    progress: Callable[[str], object] = lambda stage: None,
) -> Fit:
    """Fit a logistic regression. The result is a curve to `choose` on.

    Args:
        data: A dataframe, or a file from `read`.
        label: The column of true outcomes.
        features: The columns to use. By default, all but identifiers and those to `ignore`.
        ignore: Columns not to use.
        categories: Columns to take as categories although they hold numbers.
        positive: As for `roc`, and so are `counts`, `weights` and `missing`.
        progress: Called with the name of each stage.
    """
    if not isinstance(label, str | int):
        raise CutwiseError("The label is a column of the table: pass its name, as in fit(X.assign(y=y), 'y').")
    columns = as_columns(data)
    roles = Roles(str(label), SCORE, positive, counts=counts, weights=weights, missing=missing)
    progress("Preparing the features")
    names, as_categories = _candidates(columns, roles, *map(_names, (features, ignore, categories)))
    repeats = None if counts is None else columns.numbers(counts)
    usable, set_aside = select_features(columns, names, as_categories, repeats, insisted=bool(features))
    blanks = [blanks_in(columns, feature) for feature in usable if not feature.present.all()]
    sample, rows = _complete_rows(columns, roles, usable)
    usable = [feature.on(rows) for feature in usable]
    set_aside |= {each.name: "constant" for each in usable if each.values.min() == each.values.max()}
    if not (usable := [feature for feature in usable if feature.name not in set_aside]):
        reasons = "".join(f" {name!r} is {reason}." for name, reason in list(set_aside.items())[:8])
        raise CutwiseError(f"There is no feature to fit on.{reasons} Name one with --feature.")
    design = Design.of(usable)

    progress("Fitting on all rows")
    whole = estimate(design.matrix, sample.is_positive, sample.weights)
    folds = _folds(sample.is_positive)
    log_odds = np.empty(len(rows))
    for fold in range(fold_count := int(folds.max()) + 1):
        progress(f"Fitting fold {fold + 1} of {fold_count}")
        rest = folds != fold
        shares = None if sample.weights is None else sample.weights[rest]
        part = estimate(design.matrix[rest], sample.is_positive[rest], shares, penalised=whole.penalised)
        log_odds[~rest] = design.matrix[~rest] @ part.coefficients

    notes = (*sample.subject.notes, *preparation(set_aside, blanks, usable, design))
    sample = replace(sample, scores=probability(log_odds), subject=replace(sample.subject, notes=notes))
    terms = _terms(usable, design, whole)
    return Fit(
        sample.subject,
        tally_of(sample),
        model=_model(usable, design, terms),
        terms=terms,
        penalised=whole.penalised,
        folds=fold_count,
        in_sample_auc=tally_of(replace(sample, scores=design.matrix @ whole.coefficients)).auc(),
        doubts=tuple(doubts(usable, whole, sample)),
        sample=sample,
        columns=columns,
        roles=roles,
    )


def _names(given: Sequence[str]) -> Sequence[str]:
    return [given] if isinstance(given, str) else [str(name) for name in given]


def _candidates(
    columns: Columns, roles: Roles, features: Sequence[str], ignore: Sequence[str], categories: Sequence[str]
) -> tuple[list[str], set[str]]:
    if features and ignore:
        raise CutwiseError("Name the features to use or the columns to ignore, not both.")
    spoken_for = {columns.find(name) for name in (roles.label, roles.counts, roles.weights, *ignore) if name}
    names = list(dict.fromkeys(map(columns.find, features))) or [
        name for name in columns.names if name not in spoken_for
    ]
    if taken := spoken_for.intersection(names):
        raise CutwiseError(f"{listed(taken)} cannot also be a feature.")
    as_categories = set(map(columns.find, categories))
    if unused := as_categories.difference(names):
        raise CutwiseError(f"{listed(sorted(unused))} is named as a category, but is not among the features.")
    return names, as_categories


def _complete_rows(columns: Columns, roles: Roles, features: Sequence[Feature]) -> tuple[Sample, Ints]:
    """The rows that have every feature, each as often as it is counted, and their places in the table."""
    placeholder = np.zeros(len(columns))
    for feature in features:
        if roles.missing == "raise":
            refuse_rows(columns, feature.name, ~feature.present, "missing", "Fill them in, or pass missing='drop'.")
        placeholder[~feature.present] = np.nan
    sample = take_sample(columns, roles, placeholder)
    if sample.subject.rows > MOST_COUNTED_ROWS and sample.counts is not None:
        raise CutwiseError(f"The counts add up to more than {MOST_COUNTED_ROWS:,} rows. Fit on a sample of them.")
    repeats = np.repeat(np.arange(len(sample.scores)), 1 if sample.counts is None else sample.counts)
    rows = np.arange(len(columns))[... if sample.kept is None else sample.kept][repeats]
    weights = None if sample.weights is None else sample.weights[repeats]
    sample = Sample(sample.subject, sample.is_positive[repeats], placeholder[rows], None, weights, rows)
    positives = int(sample.is_positive.sum())
    require_both_classes(sample.subject, positives, len(rows) - positives)
    if min(positives, len(rows) - positives) < 2:
        raise CutwiseError("A class has only one row, so none of it can be held out. A fit needs more of it.")
    return sample, rows


def _folds(is_positive: Bools) -> Ints:
    """A seeded fold for each row, each class being dealt evenly."""
    rng, folds = np.random.default_rng(0), np.empty(len(is_positive), np.int8)
    classes = [np.flatnonzero(is_positive), np.flatnonzero(~is_positive)]
    count = min(FOLDS, *map(len, classes))
    for rows in classes:
        folds[rng.permutation(rows)] = np.arange(len(rows)) % count
    return folds


def _terms(features: Sequence[Feature], design: Design, whole: Estimate) -> tuple[Term, ...]:
    names = np.array([term for feature in features for term in feature.terms], object)[design.kept]
    change = design.to_own_units
    units = np.abs(change).max(axis=1)
    unit_free = change / units[:, None]
    errors = None if whole.covariance is None else units * np.sqrt((unit_free @ whole.covariance * unit_free).sum(1))

    def odds(log_odds: float) -> float:
        return math.exp(log_odds) if log_odds < 709 else math.inf

    terms = []
    listing = zip(
        ["(Intercept)", *names],
        (change @ whole.coefficients).tolist(),
        [None, *design.vif.tolist()],
        strict=True,
    )
    for index, (name, value, vif) in enumerate(listing):
        term = Term(name, value, odds(value), vif)
        if errors is not None:
            error = float(errors[index])
            reach, p = z_for(0.95) * error, math.erfc(abs(value) / error / math.sqrt(2))
            term = replace(term, std_error=error, low=odds(value - reach), high=odds(value + reach), p=max(p, 1e-300))
        terms.append(term)
    return tuple(terms)


def _model(features: Sequence[Feature], design: Design, terms: Sequence[Term]) -> Model:
    slopes = np.zeros(len(design.kept))
    slopes[design.kept] = [term.estimate for term in terms[1:]]
    ends = np.cumsum([len(feature.terms) for feature in features])[:-1]
    parts = [
        Numeric(feature.name, own.item())
        if feature.levels is None
        else Categorical(feature.name, dict(zip(feature.levels, [0.0, *own.tolist()], strict=True)))
        for feature, own in zip(features, np.split(slopes, ends), strict=True)
        if own.any()
    ]
    return Model(terms[0].estimate, tuple(parts))
