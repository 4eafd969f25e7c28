"""Captions: what stands under a sheet of figures, and over each table and figure of a paper."""

from cutwise.core.text import percent
from cutwise.report.paper import differences_found, rows_in_words, what_was_compared
from cutwise.report.words import brief, capitalised, condition, cutoff_range, outcome
from cutwise.study import Choice, Comparison

BRACKETS = "Brackets and bars are 95% intervals."
CONFIDENCE = "Brackets are 95% confidence intervals."
BY_SIDE = " Sensitivity and NPV are at the rule-out cut-off, and specificity and PPV are at the rule-in cut-off."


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
        how = f"The probabilities are cross-validated. {how}"
    return f"{rows_in_words(choice.curve)}. {how} {BRACKETS}"


def of_choice(choice: Choice) -> dict[str, str]:
    """The captions of a choice's paper, in the order of its tables and figures."""
    score, sought = "the model" if choice.fit else brief(choice.curve.subject.score), outcome(choice.curve)
    rule = f"at the cut-off {condition(choice)}" if choice.recipe.is_simple else "by the rule"
    corrected = (
        " The corrected figures allow for the choice of cut-off, by cross-validation." if choice.expected else ""
    )
    ruling_in = " Only the rule-in zone counts as test positive." if choice.policy.reviews else ""
    weighted = " Estimates are weighted for censoring." if choice.curve.followed else ""
    own_rows, test_rows = (" in the development set", " in the test set") if choice.on_test else ("", "")
    found = {
        "paper_counts": f"Test results of {score} {rule}, against {sought}.{_about_counts(choice)}",
        "paper_zones": f"Rule-in, grey and rule-out zones of {score} for {sought}. {CONFIDENCE}",
        "paper_accuracy": f"Accuracy of {score} for {sought}, {rule}. {CONFIDENCE}{weighted}{corrected}{ruling_in}",
        "paper_subgroups": f"The same rule in each subgroup. {CONFIDENCE}{BY_SIDE * choice.policy.reviews}",
        "amounts": "The cut-off at each amount.",
        "paper_odds_ratios": f"The logistic model for {sought}. Each odds ratio is adjusted for the other terms."
        + (f" The intercept is {choice.fit.terms[0].estimate:.4g}." if choice.fit and choice.fit.terms else ""),
        "card": f"The scorecard for {sought}.",
        "totals": "The risk at each total of points.",
        "added_value": "The model without and with the added predictors, corrected for optimism.",
        "figure roc": f"ROC curve of {score} for {sought}. {_under_the_curve(choice)}",
        "figure zones": f"Distribution of {score} in each class{own_rows}, with the three zones.{weighted}",
        "figure survival": f"Kaplan-Meier curves by test result{own_rows}, with the numbers at risk.",
        "figure auc_against_the_horizon": f"Time-dependent AUC{own_rows}, with its pointwise 95% confidence band.",
        "figure odds_ratios": "Adjusted odds ratios, with 95% confidence intervals.",
        "figure decision_curves": "Decision curves of the model with and without the added predictors.",
    }
    calibration = {
        "figure calibration": f"Calibration{test_rows}.",
        "figure decision_curve": f"Decision curve{test_rows}.",
    }
    return found | (calibration if choice.with_calibration else {})


def _about_counts(choice: Choice) -> str:
    weighting = " The counts are weighted." * choice.curve.tally.weighted
    if choice.curve.followed:
        weighting = " These counts are not weighted for censoring, so the accuracy does not follow from them directly."
    return weighting + " The model's own counts are cross-validated." * bool(choice.fit)


def _under_the_curve(choice: Choice) -> str:
    return f"It rests on {rows_in_words(choice.curve)}.{' The scores are cross-validated.' * bool(choice.fit)}"


def of_comparison(comparison: Comparison) -> dict[str, str]:
    first = next(iter(comparison.curves.values()))
    accuracy = f"Accuracy for {outcome(first)}. {CONFIDENCE}"
    found = {
        "markers_shown" if comparison.has_markers else "paper_curves": accuracy,
        "paper_counts": f"Test results against {outcome(first)}.",
        "zones": f"Rule-in, grey and rule-out zones. {CONFIDENCE}",
        "paper_subgroups": f"The same cut-offs in each subgroup. {CONFIDENCE}{BY_SIDE * bool(comparison.grey_zone)}",
        "differences": "Differences in the area under the curve (AUC).",
    }
    for place, each in enumerate(comparison.contrasts, 1):
        found |= {
            f"contrast_{place}_values": f"{capitalised(each.title)}.",
            f"contrast_{place}": f"Differences in {each.title}.",
        }
    return found | {"figure roc": f"ROC curves for {outcome(first)}. {CONFIDENCE}"}
