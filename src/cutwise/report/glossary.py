"""A line for each term that a report uses."""

from cutwise.core.curve import Curve
from cutwise.core.goals import Crossing
from cutwise.core.metrics import METRICS
from cutwise.report.words import outcome
from cutwise.study import Choice, Comparison

OF_A_MODEL = {
    "odds ratio": "What one more unit of a feature, or being in a category, multiplies the odds by.",
    "p": "How often chance alone would give a coefficient this far from zero.",
    "VIF": "How far a term repeats the others. Above 10, its own coefficient means little.",
}


def of_comparison(comparison: Comparison) -> dict[str, str]:
    own = {"p": "How often chance alone would give a difference this large. Holm's allows for every pair."}
    return _with_common_terms(next(iter(comparison.curves.values())), own, [])


def _with_common_terms(curve: Curve, own: dict[str, str], metrics: list[str]) -> dict[str, str]:
    terms = {
        "positive": f"A row with {outcome(curve)}: a case sought. Every other row is a negative.",
        "cut-off": "The score at which flagging starts. A row with exactly that score is flagged.",
        "false alarm": "A negative that is flagged; also called a false positive.",
        "ROC curve": "Sensitivity against the false positive rate, at every cut-off. Nearer the top left is better.",
        "AUC": "The area under the ROC curve: the chance that a positive ranks before a negative. 0.5 is a coin toss.",
        "95% interval": "The likely range: one made this way holds the true figure about 19 times in 20.",
    }
    terms |= own | {
        METRICS[name].title: METRICS[name].meaning for name in ("sensitivity", "specificity", "fpr", *metrics)
    }
    return dict(sorted(terms.items(), key=lambda term: term[0].casefold()))


def of_choice(choice: Choice) -> dict[str, str]:
    terms = {
        "recall": "Another name for sensitivity.",
        "average precision": "Precision, averaged over the cut-offs at which each positive is first found.",
    }
    if choice.goal and not isinstance(choice.goal, Crossing):
        terms[choice.goal.metric.title] = choice.goal.metric.meaning
    if choice.expected:
        terms["new data"] = "The figure corrected for the cut-off having been chosen on these rows."
    if choice.prevalence is not None:
        terms["prevalence"] = "The share of all cases that are positive."
    if choice.with_calibration or (choice.test or choice.curve).seems_probability:
        terms["calibration slope"] = "1 if the probabilities are as extreme as they should be, and less if too extreme."
        terms["Brier score"] = "The mean squared gap between the probability and the outcome. Lower is better."
        terms["net benefit"] = "Positives found per row, less the false alarms weighted by the threshold's odds."
    if choice.fit:
        terms |= OF_A_MODEL
    metrics = ["precision", "npv", "accuracy", "f1", "youden", "flag_rate", "lr_positive", "lr_negative"]
    return _with_common_terms(choice.curve, terms, metrics)
