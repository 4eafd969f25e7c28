"""Captions: what stands under a sheet of figures, and over each table and figure of a paper."""

from cutwise.core.text import percent
from cutwise.report.paper import differences_found, rows_in_words, what_was_compared
from cutwise.report.words import brief, capitalised, condition, cutoff_range, outcome
from cutwise.study import Choice, Comparison

BRACKETS = "Brackets and bars are 95% intervals."


def under_comparison(comparison: Comparison) -> str:
    return " ".join([*what_was_compared(comparison), *differences_found(comparison), BRACKETS])


def under_choice(choice: Choice) -> str:
    how = f"Goal: {choice.criterion.description}." if choice.criterion else "The cut-off was given."
    if choice.interval and choice.cutoff is not None:
        how += f" The best cut-off's 95% interval is {cutoff_range(choice)}."
    if expected := choice.expected:
        how += (
            f" Expected on new data: sensitivity {percent(expected.sensitivity)}, "
            f"specificity {percent(expected.specificity)}."
        )
    if choice.fit:
        how = f"The probabilities are out of fold. {how}"
    return f"{rows_in_words(choice.curve)}. {how} {BRACKETS}"


def of_choice(choice: Choice) -> dict[str, str]:
    score, sought = "the model" if choice.fit else brief(choice.curve.subject.score), outcome(choice.curve)
    corrected = ' "New data" is corrected for the choice of cut-off by cross-validation.' if choice.expected else ""
    found = {
        "figures": f"Accuracy of {score} for {sought}, at the cut-off {condition(choice)}.{corrected}",
        "test": "The same cut-off in the test set.",
        "segments": "The same cut-off in each subgroup.",
        "coefficients": f"The logistic model for {sought}.",
        "figure roc": f"ROC curve of {score} for {sought}. {under_choice(choice)}",
    }
    return found | (
        {"figure calibration": "Calibration.", "figure decision_curve": "Decision curve."}
        if choice.with_calibration
        else {}
    )


def of_richer_rule(choice: Choice) -> dict[str, str]:
    score, sought = "the model" if choice.fit else brief(choice.curve.subject.score), outcome(choice.curve)
    reviewed = " The shares are those of the flags alone." if choice.policy.reviews else ""
    return {
        "zones": (
            f'Rule-in ("yes"), grey ("review") and rule-out ("no") zones of {score} for {sought}, with 95% '
            "confidence intervals."
        ),
        "beside": (
            'The rule beside the best single cut-off. "New data" is corrected for the choice by '
            f"cross-validation.{reviewed}"
        ),
        "test": "The same rule in the test set.",
        "by": "The same rule in each subgroup.",
        "amounts": "The cut-off at each amount.",
        "segments": "The rule in each subgroup.",
        "coefficients": f"The logistic model for {sought}.",
        "figure zones": f"Distribution of {score} in each class, with the three zones.",
        "figure roc": f"ROC curve of {score} for {sought}.",
    }


def of_comparison(comparison: Comparison) -> dict[str, str]:
    first = next(iter(comparison.curves.values()))
    accuracy = f"Accuracy for {outcome(first)}. Brackets are 95% confidence intervals."
    found = {
        "curves": accuracy,
        "markers_shown": accuracy,
        "differences": "Differences in the area under the curve (AUC).",
    }
    for place, each in enumerate(comparison.contrasts, 1):
        found |= {
            f"contrast_{place}_values": f"{capitalised(each.title)}.",
            f"contrast_{place}": f"Differences in {each.title}.",
        }
    return found | {"figure roc": f"ROC curves for {outcome(first)}. Brackets are 95% confidence intervals."}
