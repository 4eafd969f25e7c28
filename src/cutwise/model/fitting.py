"""From a raw table to a fit."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypedDict, Unpack, overload

import msgspec
import numpy as np

from cutwise.core.arrays import Bools, Floats, Ints, thinned
from cutwise.core.columns import Columns, has_column
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.sample import Missing, Roles, Sample, require_both_classes, take_sample
from cutwise.core.sorting import tally_of
from cutwise.core.wording import fitting as wording
from cutwise.core.wording.note import Note
from cutwise.core.wording.options import option
from cutwise.data.experiment import require_both_groups
from cutwise.data.frames import as_columns
from cutwise.data.guessing import with_subjects
from cutwise.data.subjects import Clustering
from cutwise.model.bases import OTHER_NAME, Form
from cutwise.model.curves import ModelCurve
from cutwise.model.doubts import Strengths, on_the_terms
from cutwise.model.features import Training
from cutwise.model.fit import Fit, HeldOut
from cutwise.model.folds import Folds, by_contents
from cutwise.model.learning import SCORE, Learned, learn
from cutwise.model.request import Request, subject_column
from cutwise.model.selection import Dropped
from cutwise.model.taking import Taken
from cutwise.model.terms import shapes_of, terms_of
from cutwise.model.uplift import EFFECT, learn_uplift, predictors_of_treatment
from cutwise.model.uplift_fit import CrossValidated, UpliftFit, modifiers_of
from cutwise.scoring.backend import InMemory
from cutwise.scoring.effects import Category, measurements
from cutwise.scoring.profiles import Usual, profile_of
from cutwise.scoring.scorers import Model, free_name

MOST_COUNTED_ROWS = 10_000_000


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
    cluster: Clustering
    period: str | None
    positive: Any
    counts: str | None
    weights: str | None
    missing: Missing
    progress: Callable[[str], object]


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
    cluster: Clustering = None,
    period: str | None = None,
    positive: Any = None,
    counts: str | None = None,
    weights: str | None = None,
    missing: Missing = "raise",
    treated: str | None = None,
    progress: Callable[[str], object] = lambda stage: None,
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
        cluster: The column or columns of subjects, whose rows are kept together. By default they are found from their
            values; "none" takes the rows as independent.
        period: A column of periods, which is then no feature, and can be given to `backtest`.
        positive: As for `roc`, and so are `counts` and `weights`.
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
    roles = Roles(str(label), score, positive, False, counts, weights, missing, treated=treated)
    if treated is not None and select:
        raise CutwiseError(
            "A model of an action's effect shrinks its terms instead of dropping them. Leave out "
            f"{option('select', True)}."
        )
    curved = curved or treated is not None
    roles = with_subjects(columns, roles, cluster, [period])
    insisted = [
        name for names in (features, categories, numbers) for name in ([names] if isinstance(names, str) else names)
    ]
    if cluster is None and has_column(list(map(str, insisted)), subject_column(columns, roles) or ""):
        roles = replace(roles, cluster=None)  # By naming it as a feature, the user says that its values come back.
    named = {"features": features, "ignore": ignore, "categories": categories, "numbers": numbers}
    request = Request.of(columns, roles, period, **named, references=references or {})
    manner = {"curved": curved, "select": select, "complete_cases": complete_cases}

    progress("Preparing the features")
    labelled = _one_row_each(columns, roles, np.zeros(len(columns)))
    taken, used = request.take(labelled, curved=curved, complete_cases=complete_cases)
    blanks = {each.name: [_share(~each.measured, kind) for kind in _classes(labelled)] for each in used}
    sample, incomplete = labelled, np.zeros(len(columns), bool)
    if complete_cases:
        for feature in used:
            incomplete[_places(labelled)[~feature.present]] |= not feature.is_tick
        _require_complete_cases(labelled, incomplete, taken)
        sample = _one_row_each(columns, roles.dropping, np.where(incomplete, np.nan, 0))
        used = [feature.on(~incomplete[_places(labelled)]) for feature in used]
    rows = Training(used, sample.is_positive, sample.weights, sample.subjects, sample.is_treated)
    del used
    order, twins = by_contents(rows)
    rows = rows.on(order)
    rows = rows.renumbered(rows.features)
    form, folds = request.form(rows.features, **manner), Folds.suiting(rows)

    if subjects := subject_column(columns, roles):
        taken.append(Taken(subjects, "set aside", wording.subjects()))
    sample = replace(sample.where(order), subject=sample.subject, kept=_places(sample)[order], dropped=sample.dropped)
    sample = replace(sample, subjects=rows.subjects)
    arguments: dict[str, Any] = {
        **named,
        **manner,
        "references": references,
        "label": label,
        "positive": sample.subject.classes,
    }
    arguments |= {"counts": counts, "weights": weights, "missing": roles.codes, "cluster": roles.cluster or False}
    arguments |= {"period": period, "treated": treated}

    progress("Fitting on all rows")
    if treated is not None:
        return _uplift_fit(columns, sample, rows, form, taken, blanks, arguments, progress)
    whole = learn(rows, form)
    model = msgspec.structs.replace(whole.model(), column=roles.score)
    taken = [_as_used(each, model, whole) for each in taken]
    _require_a_feature(model.inputs, taken)
    final = model.measure(InMemory(rows))
    sample = _noting(replace(sample, scores=final), _preparation(taken, whole.dropped))
    found = {
        "terms": tuple(terms_of(whole, model, None if rows.subjects is None else int(rows.subjects.max()))),
        "effects": tuple(shapes_of(model, rows)),
        "dropped": tuple(whole.dropped),
        "penalised": bool((whole.estimate.separating & whole.estimate.active).any()),
    }

    held_out = replace(sample, scores=folds.log_odds(rows, form, whole, final, progress))
    prevalence = float(np.average(rows.is_positive, weights=rows.weights))
    curve, strengths = Curve.of(held_out), Strengths(model, rows, sample)
    return Fit.of_log_odds(
        curve,
        model,
        prevalence,
        **found,
        strengths=strengths.alone,
        doubts=(*strengths.doubts(curve.auc, form), *on_the_terms(whole)),
        columns=tuple(taken),
        curved=curved,
        selected=select,
        folds=folds,
        in_sample_auc=tally_of(sample).auc(),
        class_profiles=_class_profiles(model, rows, blanks),
        incomplete=_curve_on(columns, roles, model, prevalence, incomplete) if incomplete.any() else None,
        roles=roles,
        arguments=arguments,
        held_out=HeldOut(columns, held_out, twins),
    )


def _uplift_fit(
    columns: Columns,
    sample: Sample,
    rows: Training,
    form: Form,
    taken: Sequence[Taken],
    blanks: Mapping[str, Sequence[float]],
    arguments: dict[str, Any],
    progress: Callable[[str], object],
) -> UpliftFit:
    require_both_groups(sample)
    _require_a_feature(rows.features, taken)
    model, folds = msgspec.structs.replace(learn_uplift(rows, form), column=sample.subject.score), Folds.suiting(rows)
    sample = _noting(replace(sample, scores=model.measure(InMemory(rows))), _preparation(taken, ()))
    prevalence, profiles = rows.is_positive.mean(), _class_profiles(model.untreated, rows, blanks)
    held_out = CrossValidated.of(sample, rows, form, model, folds, progress)
    doubts = Strengths(model.untreated, rows, sample).doubts(
        tally_of(replace(sample, scores=held_out.risks)).auc(), form
    )
    return UpliftFit.of_rows(
        replace(held_out, sample=_noting(sample, doubts)),
        columns,
        model=model,
        columns=tuple(taken),
        folds=folds,
        modifiers=modifiers_of(model, rows),
        predictors_of_treatment=tuple(predictors_of_treatment(rows, form)),
        profiles={name: first.mixed(second, prevalence) for name, (first, second) in profiles.items()},
        arguments=arguments,
    )


def _noting(sample: Sample, notes: Iterable[Note]) -> Sample:
    return replace(sample, subject=replace(sample.subject, notes=(*sample.subject.notes, *notes)))


def _share(marked: Bools, among: Bools) -> float:
    return float(np.count_nonzero(marked & among) / np.count_nonzero(among))


def _classes(rows: Sample | Training) -> tuple[Bools, Bools]:
    return rows.is_positive, ~rows.is_positive


def _require_complete_cases(labelled: Sample, incomplete: Bools, taken: Sequence[Taken]) -> None:
    complete = labelled.is_positive[~incomplete[_places(labelled)]]
    if complete.all() or not complete.any():
        emptiest = max(taken, key=lambda each: each.blanks)
        raise CutwiseError(
            f"The {len(complete):,} complete cases do not have both classes. {emptiest.name!r} is blank in "
            f"{emptiest.blanks:,} rows: name it in {option('ignore')}, or leave out {option('complete_cases', True)}."
        )


def _class_profiles(model: Model, rows: Training, blanks: Mapping[str, Sequence[float]]) -> dict[str, Any]:
    profiles, every = {}, rows
    rows = rows.on(np.concatenate([thinned(np.flatnonzero(kind)) for kind in _classes(rows)]))
    for feature in model.features:
        scoring, name = InMemory(rows), feature.column
        usual = None if isinstance(feature, Category) else Usual.of(measurements(feature, InMemory(every)))
        classes = zip(_classes(rows), blanks[name], strict=True)
        profiles[name] = tuple(profile_of(feature, scoring, among, blank, usual) for among, blank in classes)
    return profiles


def _places(sample: Sample) -> Ints:
    assert sample.kept is not None
    return sample.kept


def _one_row_each(columns: Columns, roles: Roles, placeholder: Floats) -> Sample:
    """The rows with a label and a `placeholder`, each as often as it is counted. `kept` has their places."""
    sample = take_sample(columns, roles, placeholder)
    if sample.subject.rows > MOST_COUNTED_ROWS and sample.counts is not None:
        raise CutwiseError(f"The counts add up to more than {MOST_COUNTED_ROWS:,} rows. Fit on a sample of them.")
    repeats = np.repeat(np.arange(len(sample.scores)), 1 if sample.counts is None else sample.counts)
    places = sample.places_among(len(columns))[repeats]
    subject = sample.subject
    sample = replace(sample.where(repeats), subject=subject, counts=None, kept=places, dropped=sample.dropped)
    positives = int(sample.is_positive.sum())
    require_both_classes(sample.subject, positives, len(places) - positives)
    return sample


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


def _curve_on(columns: Columns, roles: Roles, model: Model, prevalence: float, rows: Floats) -> ModelCurve:
    scores = np.where(rows, model.measure(InMemory(columns)), np.nan)
    curve = Curve.of(take_sample(columns, roles.dropping, scores))
    return ModelCurve.of_log_odds(curve, model, prevalence)
