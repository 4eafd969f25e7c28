"""From a raw table to a fit."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypedDict, Unpack, overload

import msgspec
import numpy as np

from cutwise.core.added import POINTS
from cutwise.core.columns import has_column
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.progress import Progress
from cutwise.core.sample import Missing, Roles, Sample
from cutwise.core.sampling import take_sample
from cutwise.core.sorting import tally_of
from cutwise.core.text import listed
from cutwise.core.wording import fitting as wording
from cutwise.core.wording.note import Note
from cutwise.core.wording.options import option
from cutwise.data.experiment import require_both_groups
from cutwise.data.frames import as_columns
from cutwise.data.guessing import with_subjects
from cutwise.data.subjects import Clustering
from cutwise.data.timing import Time, timing_of
from cutwise.model.added_value import AddedValue, difference_in_auc, likelihood_ratio_test
from cutwise.model.bases import OTHER_NAME
from cutwise.model.curves import ModelCurve
from cutwise.model.doubts import Strengths, on_the_terms
from cutwise.model.fit import Fit, HeldOut
from cutwise.model.learning import SCORE, Learned, learn
from cutwise.model.points import CardForm, learn_card
from cutwise.model.preparing import Prepared
from cutwise.model.request import Request, as_names, subject_column
from cutwise.model.scorecard import Scorecard, cross_validated
from cutwise.model.selection import Dropped
from cutwise.model.taking import Taken
from cutwise.model.terms import shapes_of, terms_of
from cutwise.model.uplift import EFFECT, learn_uplift, predictors_of_treatment
from cutwise.model.uplift_fit import CrossValidated, UpliftFit, modifiers_of
from cutwise.scoring.backend import InMemory
from cutwise.scoring.scorers import Card, Model, free_name


class Options(TypedDict, total=False):
    """The keyword arguments of `fit`, but for `treated`."""

    features: Sequence[str]
    ignore: Sequence[str]
    categories: Sequence[str]
    numbers: Sequence[str]
    references: Mapping[str, Any] | None
    curved: bool
    select: bool
    complete_cases: bool
    added_value: Sequence[str]
    points: bool
    max_points: int | None
    max_features: int | None
    scale: Mapping[str, float] | None
    cluster: Clustering
    period: str | None
    positive: Any
    counts: str | None
    weights: str | None
    missing: Missing
    time: Time
    horizon: float | None
    progress: Progress


@overload
def fit(data: Any, label: str, *, treated: None = None, **options: Unpack[Options]) -> Fit: ...
@overload
def fit(data: Any, label: str, *, treated: str, **options: Unpack[Options]) -> UpliftFit: ...
def fit(
    data: Any,
    label: str,
    *,
    features: Sequence[str] = (),
    ignore: Sequence[str] = (),
    categories: Sequence[str] = (),
    numbers: Sequence[str] = (),
    references: Mapping[str, Any] | None = None,
    curved: bool = False,
    select: bool = False,
    complete_cases: bool = False,
    added_value: Sequence[str] = (),
    points: bool = False,
    max_points: int | None = None,
    max_features: int | None = None,
    scale: Mapping[str, float] | None = None,
    cluster: Clustering = None,
    period: str | None = None,
    positive: Any = None,
    counts: str | None = None,
    weights: str | None = None,
    missing: Missing = "raise",
    time: Time = None,
    horizon: float | None = None,
    treated: str | None = None,
    progress: Progress = lambda stage: None,
) -> Fit | UpliftFit:
    """Fit a logistic regression. The result is a curve to `choose` on.

    Args:
        data: A dataframe, or a file from `read`.
        label: The column of true outcomes.
        features: The only columns to use. By default, all but identifiers, dates and those to `ignore`.
        ignore: Columns not to use.
        categories: Columns to take as categories, whatever they look like.
        numbers: Columns to take as numbers, whatever they look like.
        references: For any category, the level that its others are compared with.
        curved: Fit a curve (a penalised spline) for each numeric column.
        select: Drop terms with a VIF over 5, and then those with a p-value over 0.05.
        complete_cases: Leave out the rows with a blank feature, as R and SPSS do.
        added_value: Columns to test, such as a new marker. The model is compared with one that lacks them.
        points: Make a `Scorecard`, whose score is a total of whole points. The next three options imply it.
        max_points: The highest total, which is 100 by default.
        max_features: The most columns that the card may have.
        scale: A lenders' scale, such as {"score": 600, "odds": 50, "double": 20}. A total of 600 then has odds of 50
            to 1 against the outcome, and each further 20 points double those odds.
        cluster: The column or columns of subjects, whose rows are kept together. By default they are found from their
            values; "none" takes the rows as independent.
        period: A column of periods, which is then no feature, and can be given to `backtest`.
        positive: As for `roc`, and so are `counts`, `weights`, `time` and `horizon`.
        missing: "drop" leaves out the rows without a label, a count or a weight. So does a list of the numbers
            that stand for a missing feature or amount, such as [-999]. Each of those gets its own term.
        treated: For an experiment, the column that says who got the action, as for `roc`. The result is then an
            `UpliftFit`, a model of the action's effect on each row.
        progress: Called with the name of each stage.
    """
    if not isinstance(label, str | int):
        raise CutwiseError("The label is a column of the table: pass its name, as in fit(X.assign(y=y), 'y').")
    columns = as_columns(data)
    of_the_card: dict[str, Any] = {"max_points": max_points, "max_features": max_features, "scale": scale}
    card = CardForm(**of_the_card) if points or any(each is not None for each in of_the_card.values()) else None
    _refuse_contradictions(
        treated=treated is not None, points=card is not None, select=select, added_value=bool(added_value)
    )
    score = free_name(EFFECT if treated is not None else POINTS if card else SCORE, columns.names)
    roles = Roles(str(label), score, positive, scale is not None, counts, weights, missing)
    roles = replace(roles, treated=treated, timing=timing_of(time, horizon))
    curved = curved or treated is not None or card is not None
    roles = with_subjects(columns, roles, cluster, [period])
    insisted = [*as_names(features), *as_names(categories), *as_names(numbers)]
    if cluster is None and has_column(insisted, subject_column(columns, roles) or ""):
        roles = replace(roles, cluster=None)  # By naming it as a feature, the user says that its values come back.
    added = list(map(columns.find, as_names(added_value)))
    named = {"features": features, "ignore": ignore, "categories": categories, "numbers": numbers}
    if taken := {columns.find(name) for name in roles.columns if name and name != roles.score}.intersection(added):
        raise CutwiseError(f"{listed(taken)} cannot also be a feature.")
    named["features"] = [*as_names(features), *added] if features else ()
    request = Request.of(columns, roles, period, **named, references=references or {}).including(added)
    manner = {"curved": curved, "select": select, "complete_cases": complete_cases}
    arguments: dict[str, Any] = {**named, **manner, "references": references, "label": label, "period": period}
    arguments |= {"counts": counts, "weights": weights, "missing": roles.codes, "cluster": roles.cluster or False}
    arguments |= {"treated": treated, "time": time, "horizon": horizon, "points": card is not None, **of_the_card}

    progress("Preparing the features")
    prepared = Prepared.of(request, roles, manner, arguments)
    if treated is not None:
        return _uplift_fit(prepared, progress)
    make = partial(_scorecard, form=card, progress=progress) if card else partial(_logistic_fit, progress=progress)
    return _with_added_value(make, prepared, added) if added else make(prepared)


def _refuse_contradictions(*, treated: bool, points: bool, select: bool, added_value: bool) -> None:
    for name, is_given in {"points": points, "select": select, "added_value": added_value}.items():
        if treated and is_given:
            raise CutwiseError(f"{option(name)} is about predicting the outcome, not an action's effect. Leave it out.")
    if points and select:
        raise CutwiseError(
            f"A scorecard selects its own columns. Give {option('max_features')}, not {option('select')}."
        )


def _logistic_fit(prepared: Prepared, progress: Progress) -> Fit:
    progress("Fitting on all rows")
    rows, form, roles = prepared.rows, prepared.form, prepared.roles
    whole = learn(rows, form)
    model = msgspec.structs.replace(whole.model(), column=roles.score)
    taken = [_as_used(each, model, whole) for each in prepared.taken]
    _require_a_feature(model.inputs, taken)
    sample = prepared.scored(model.measure(InMemory(rows)), _preparation(taken, whole.dropped))
    held_out = replace(sample, scores=prepared.folds.log_odds(rows, form, whole, sample.scores, progress))
    curve, strengths = Curve.of(held_out), Strengths(model, rows, sample)
    return Fit.of_measured(
        curve,
        **_common(prepared, model, sample, held_out, taken),
        terms=tuple(terms_of(whole, model, rows)),
        effects=tuple(shapes_of(model, rows)),
        dropped=tuple(whole.dropped),
        penalised=bool((whole.estimate.separating & whole.estimate.active).any()),
        strengths=strengths.alone,
        doubts=(*strengths.doubts(curve.auc, form), *on_the_terms(whole)),
    )


def _scorecard(prepared: Prepared, form: CardForm, progress: Progress) -> Scorecard:
    progress("Fitting on all rows")
    rows, whole = prepared.rows, learn(prepared.rows, prepared.form)
    full = whole.model()
    taken = [_as_used(each, full, whole) for each in prepared.taken]
    _require_a_feature(full.inputs, taken)
    card = msgspec.structs.replace(learn_card(rows, full, form), column=prepared.roles.score)
    if not card.features:
        raise CutwiseError("No column bears on the outcome enough to earn a point. The table needs better features.")
    sample = prepared.scored(card.measure(InMemory(rows)), _preparation(taken, ()))
    taken = [
        Taken(each.name, "set aside", wording.not_on_the_card())
        if each.name in {*full.inputs} - {*card.inputs}
        else each
        for each in taken
    ]
    totals, full_auc = cross_validated(prepared, form, full, card, progress)
    held_out, strengths = replace(sample, scores=totals), Strengths(full, rows, sample.ranked_by(sample.scores))
    return Scorecard.of_measured(
        Curve.of(held_out),
        **_common(prepared, card, sample, held_out, taken),
        terms=(),
        effects=(),
        dropped=(),
        penalised=False,
        strengths={name: auc for name, auc in strengths.alone.items() if name in card.inputs},
        doubts=tuple(strengths.doubts(full_auc, prepared.form)),
        full_auc=full_auc,
        full_features=len(full.inputs),
    )


def _common(
    prepared: Prepared, model: Model | Card, sample: Sample, held_out: Sample, taken: Sequence[Taken]
) -> dict[str, Any]:
    """The members that a logistic fit and a scorecard work out alike."""
    prevalence = float(np.average(prepared.rows.is_positive, weights=prepared.rows.weights))
    return {
        "model": model,
        "prevalence": prevalence,
        "columns": tuple(taken),
        "curved": prepared.form.curved,
        "selected": prepared.form.select,
        "folds": prepared.folds,
        "in_sample_auc": tally_of(sample).auc(),
        "class_profiles": prepared.class_profiles(model.features),
        "incomplete": _on_incomplete_rows(prepared, model, prevalence),
        "roles": prepared.roles,
        "arguments": prepared.arguments,
        "held_out": HeldOut(prepared.columns, held_out, prepared.twins),
    }


def _with_added_value(make: Callable[[Prepared], Fit], prepared: Prepared, names: Sequence[str]) -> Fit:
    for each in (each for each in prepared.taken if each.name in names and each.kind == "set aside"):
        raise CutwiseError(f"{each.name!r} cannot add anything to the model: it is {each.reason}.")
    for each in (each for each in prepared.taken if each.name in names and each.reason == wording.predicts_censoring()):
        raise CutwiseError(f"The added value of {each.name!r} cannot be tested: {each.reason}. Use a shorter horizon.")
    without = prepared.without(names)
    if not without.rows.features:
        raise CutwiseError(
            f"{option('added_value')} needs other features to compare with. Name some in {option('features')}."
        )
    fitted, base = make(prepared), make(without)
    assert fitted.held_out is not None
    assert base.held_out is not None
    test = likelihood_ratio_test(prepared.rows, prepared.form, names)
    difference = difference_in_auc(fitted.held_out.sample, base.held_out.sample.scores)
    return replace(fitted, added_value=AddedValue(tuple(names), base, *test, difference))


def _uplift_fit(prepared: Prepared, progress: Progress) -> UpliftFit:
    progress("Fitting on all rows")
    rows, form, taken = prepared.rows, prepared.form, prepared.taken
    require_both_groups(prepared.sample)
    _require_a_feature(rows.features, taken)
    model = msgspec.structs.replace(learn_uplift(rows, form), column=prepared.roles.score)
    held_out = CrossValidated.of(prepared.sample, rows, form, model, prepared.folds, progress)
    auc = tally_of(replace(prepared.sample, scores=held_out.risks)).auc()
    notes = [*_preparation(taken, ()), *Strengths(model.untreated, rows, prepared.sample).doubts(auc, form)]
    share, every = rows.is_positive.mean(), InMemory(rows)
    profiles = {
        name: first.mixed(second, share) for name, (first, second) in prepared.class_profiles(model.features).items()
    }
    for each in model.treated.features:
        profiles[each.column] = msgspec.structs.replace(
            profiles[each.column], effect_if_treated=float(each.on(every).mean())
        )
    return UpliftFit.of_rows(
        replace(held_out, sample=prepared.scored(model.measure(InMemory(rows)), notes)),
        prepared.columns,
        model=model,
        columns=tuple(taken),
        folds=prepared.folds,
        modifiers=modifiers_of(model, rows),
        predictors_of_treatment=tuple(predictors_of_treatment(rows, form)),
        profiles=profiles,
        arguments=prepared.arguments,
    )


def _as_used(taken: Taken, model: Model, whole: Learned) -> Taken:
    """A column that has no term left is set aside after all."""
    if taken.kind == "set aside" or taken.name in model.inputs:
        return taken
    own = {taken.name, *(column.name for column in whole.columns if column.feature == taken.name)}
    if own == {taken.name, f"{taken.name} = {OTHER_NAME}"} and not taken.blanks:
        return Taken(taken.name, "set aside", wording.only_rare_levels())
    causes = {each.by for each in whole.dropped if each.name in own}
    if not causes:
        return Taken(taken.name, "set aside", wording.constant())
    return Taken(taken.name, "set aside", wording.collinear() if causes == {"collinearity"} else wording.deselected())


def _require_a_feature(features: Sequence[object], taken: Sequence[Taken]) -> None:
    if not features:
        reasons = "".join(f" {each.name!r} is {each.reason}." for each in taken[:8])
        raise CutwiseError(f"There is no feature to fit on.{reasons} Name one in {option('features')}.")


def _preparation(taken: Sequence[Taken], dropped: Sequence[Dropped]) -> Iterator[Note]:
    if set_aside := {each.name: str(each.reason) for each in taken if each.kind == "set aside"}:
        yield wording.set_aside(set_aside)
    if collinear := [each.name for each in dropped if each.by == "collinearity"]:
        yield wording.collinear_terms(collinear)


def _on_incomplete_rows(prepared: Prepared, model: Model | Card, prevalence: float) -> ModelCurve | None:
    if not prepared.incomplete.any() or prepared.roles.timing:
        return None
    scores = np.where(prepared.incomplete, model.measure(InMemory(prepared.columns)), np.nan)
    curve = Curve.of(take_sample(prepared.columns, prepared.roles.dropping, scores))
    return ModelCurve.of_measured(curve, model, prevalence)
