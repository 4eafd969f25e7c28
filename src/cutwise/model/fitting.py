"""From a raw table to a fit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypedDict, Unpack, overload

import msgspec
import numpy as np

from cutwise.core.columns import has_column
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.progress import Progress
from cutwise.core.sample import Missing, Roles, take_sample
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
from cutwise.model.preparing import Prepared
from cutwise.model.request import Request, as_names, subject_column
from cutwise.model.selection import Dropped
from cutwise.model.taking import Taken
from cutwise.model.terms import shapes_of, terms_of
from cutwise.model.uplift import EFFECT, learn_uplift, predictors_of_treatment
from cutwise.model.uplift_fit import CrossValidated, UpliftFit, modifiers_of
from cutwise.scoring.backend import InMemory
from cutwise.scoring.scorers import Model, free_name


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
        curved: Let each number bend, and shrink every term.
        select: Drop terms with a VIF over 5, and then those with a p-value over 0.05.
        complete_cases: Leave out the rows with a blank feature, as R and SPSS do.
        added_value: Columns to test, such as a new marker. The model is compared with one that lacks them.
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
    score = free_name(SCORE if treated is None else EFFECT, columns.names)
    roles = Roles(
        str(label), score, positive, False, counts, weights, missing, treated=treated, timing=timing_of(time, horizon)
    )
    for name in (name for name, each in {"select": select, "added_value": added_value}.items() if each and treated):
        raise CutwiseError(f"{option(name)} is about predicting the outcome, not an action's effect. Leave it out.")
    curved = curved or treated is not None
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
    arguments |= {"treated": treated, "time": time, "horizon": horizon}

    progress("Preparing the features")
    prepared = Prepared.of(request, roles, manner, arguments)
    if treated is not None:
        return _uplift_fit(prepared, progress)
    fitted = _logistic_fit(prepared, progress)
    return _with_added_value(fitted, prepared, added, progress) if added else fitted


def _logistic_fit(prepared: Prepared, progress: Progress) -> Fit:
    progress("Fitting on all rows")
    rows, form, roles = prepared.rows, prepared.form, prepared.roles
    whole = learn(rows, form)
    model = msgspec.structs.replace(whole.model(), column=roles.score)
    taken = [_as_used(each, model, whole) for each in prepared.taken]
    _require_a_feature(model.inputs, taken)
    sample = prepared.scored(model.measure(InMemory(rows)), _preparation(taken, whole.dropped))
    terms = tuple(terms_of(whole, model, rows))
    held_out = replace(sample, scores=prepared.folds.log_odds(rows, form, whole, sample.scores, progress))
    prevalence = float(np.average(rows.is_positive, weights=rows.weights))
    curve, strengths = Curve.of(held_out), Strengths(model, rows, sample)
    return Fit.of_log_odds(
        curve,
        model,
        prevalence,
        terms=terms,
        effects=tuple(shapes_of(model, rows)),
        dropped=tuple(whole.dropped),
        penalised=bool((whole.estimate.separating & whole.estimate.active).any()),
        strengths=strengths.alone,
        doubts=(*strengths.doubts(curve.auc, form), *on_the_terms(whole)),
        columns=tuple(taken),
        curved=form.curved,
        selected=form.select,
        folds=prepared.folds,
        in_sample_auc=tally_of(sample).auc(),
        class_profiles=prepared.class_profiles(model.features),
        incomplete=_on_incomplete_rows(prepared, model, prevalence),
        roles=roles,
        arguments=prepared.arguments,
        held_out=HeldOut(prepared.columns, held_out, prepared.twins),
    )


def _with_added_value(fitted: Fit, prepared: Prepared, names: Sequence[str], progress: Progress) -> Fit:
    for each in (each for each in prepared.taken if each.name in names and each.kind == "set aside"):
        raise CutwiseError(f"{each.name!r} cannot add anything to the model: it is {each.reason}.")
    without = prepared.without(names)
    if not without.rows.features:
        raise CutwiseError(
            f"{option('added_value')} needs other features to compare with. Name some in {option('features')}."
        )
    base = _logistic_fit(without, progress)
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
    profiles = prepared.class_profiles(model.features)
    return UpliftFit.of_rows(
        replace(held_out, sample=prepared.scored(model.measure(InMemory(rows)), notes)),
        prepared.columns,
        model=model,
        columns=tuple(taken),
        folds=prepared.folds,
        modifiers=modifiers_of(model, rows),
        predictors_of_treatment=tuple(predictors_of_treatment(rows, form)),
        profiles={name: first.mixed(second, rows.is_positive.mean()) for name, (first, second) in profiles.items()},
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


def _on_incomplete_rows(prepared: Prepared, model: Model, prevalence: float) -> ModelCurve | None:
    if not prepared.incomplete.any() or prepared.roles.timing:
        return None
    scores = np.where(prepared.incomplete, model.measure(InMemory(prepared.columns)), np.nan)
    curve = Curve.of(take_sample(prepared.columns, prepared.roles.dropping, scores))
    return ModelCurve.of_log_odds(curve, model, prevalence)
