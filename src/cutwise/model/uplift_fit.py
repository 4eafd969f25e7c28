"""A fitted model of an action's effect, with each row's effect and risk from models that had not seen the row."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.progress import Progress
from cutwise.core.sample import Sample
from cutwise.data.experiment import ExperimentCurve
from cutwise.data.frames import as_columns
from cutwise.model.bases import Form
from cutwise.model.features import Training
from cutwise.model.folds import SEED, Folds
from cutwise.model.taking import Taken
from cutwise.model.uplift import learn_uplift
from cutwise.scoring.backend import InMemory
from cutwise.scoring.profiles import Profile
from cutwise.scoring.scorers import UpliftModel


@dataclass(frozen=True, eq=False)
class CrossValidated:
    """An experiment's rows, scored by the saved model, with their `effects` and `risks` out of fold.

    `effects` has a row for each repeat of the cross-validation, and `risks` are log odds without the action.
    """

    sample: Sample
    effects: Floats
    risks: Floats

    @classmethod
    def of(
        cls,
        sample: Sample,
        rows: Training,
        form: Form,
        whole: UpliftModel,
        folds: Folds,
        progress: Progress,
    ) -> "CrossValidated":
        effects, risks, rng = np.empty((folds.repeats, len(rows))), np.empty(len(rows)), np.random.default_rng(SEED)
        for repeat in range(folds.repeats):
            dealt = folds.dealt(rows, rng)
            for fold in range(folds.count):
                progress(f"Fitting fold {repeat * folds.count + fold + 1} of {folds.repeats * folds.count}")
                model, held = (
                    learn_uplift(rows.on(np.flatnonzero(dealt != fold)), form, whole),
                    np.flatnonzero(dealt == fold),
                )
                unseen = InMemory(rows.on(held))
                effects[repeat, held], risks[held] = model.measure(unseen), model.untreated.measure(unseen)
        return cls(sample, effects, risks)


@dataclass(frozen=True, eq=False, repr=False)
class UpliftFit(ExperimentCurve):
    """A model of what an action does to each row. `fit` makes one with `treated`, and `choose` decides whom to act on.

    As a curve, it shows how well the model predicts the outcomes of the controls.

    Attributes:
        columns: How each column was taken, with its `name`, `kind`, `reason` and number of `blanks`.
        modifiers: For each feature, how far it changes the action's effect on the log odds, from the largest down.
        predictors_of_treatment: The features that differ between the two groups, if the treatment was not random.
    """

    model: UpliftModel
    columns: tuple[Taken, ...]
    folds: Folds
    modifiers: dict[str, float]
    predictors_of_treatment: tuple[str, ...]
    profiles: dict[str, Profile]
    arguments: dict[str, Any]
    """What `fit` needs to do the same on other rows."""
    held_out: CrossValidated | None

    @classmethod
    def of_rows(cls, held_out: CrossValidated, whole: Any, **others: Any) -> "UpliftFit":
        return cls.of_experiment(replace(held_out.sample, scores=held_out.risks), whole, held_out=held_out, **others)

    def predict(self, data: Any) -> Floats:
        """For each row of a table, the probability of being positive with the action less that without it."""
        return np.asarray(self.model.measure(InMemory(as_columns(data))))

    def __repr__(self) -> str:
        return (
            f"<Model of the effect of {self.subject.treated} on {self.subject.outcome}, with "
            f"{len(self.model.inputs)} features. Pass it to choose with a Value(outcome=..., action=...).>"
        )

    _repr_html_ = None  # type: ignore[assignment]

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"held_out": None}


def modifiers_of(model: UpliftModel, rows: Training) -> dict[str, float]:
    """The standard deviation of what each feature adds to the log odds of the treated, beyond that of the controls."""
    every, pairs = InMemory(rows), zip(model.treated.features, model.untreated.features, strict=True)
    spreads = {own.column: float(np.std(own.on(every) - other.on(every))) for own, other in pairs}
    return dict(sorted(spreads.items(), key=lambda each: -each[1]))
