"""A line for each term that a page uses."""

from cutwise.core.metrics import METRICS
from cutwise.render.words import outcome
from cutwise.study import Comparison, Study


def glossary(result: Study | Comparison) -> dict[str, str]:
    curve = result.curve if isinstance(result, Study) else next(iter(result.curves.values()))
    terms = {
        "positive": f"A row with {outcome(curve)}: a case sought. Every other row is a negative.",
        "cut-off": "The score at which flagging starts. A row with exactly that score is flagged.",
        "false alarm": "A negative that is flagged; also called a false positive.",
        "ROC curve": "Sensitivity against the false positive rate, at every cut-off. Nearer the top left is better.",
        "AUC": "The area under the ROC curve: the chance that a positive ranks before a negative. 0.5 is a coin toss.",
        "95% interval": "The likely range: one made this way holds the true figure about 19 times in 20.",
    }
    names = ["sensitivity", "specificity", "fpr"]
    if isinstance(result, Comparison):
        terms["p"] = "How often chance alone would give a difference this large. Adjusted, it allows for every pair."
    else:
        names += ["precision", "npv", "accuracy", "f1", "youden", "flag_rate", "lr_positive", "lr_negative"]
        terms |= _of_study(result)
    terms |= {METRICS[name].title: METRICS[name].meaning for name in names}
    return dict(sorted(terms.items(), key=lambda term: term[0].casefold()))


def _of_study(study: Study) -> dict[str, str]:
    terms = {
        "recall": "Another name for sensitivity.",
        "average precision": "Precision, averaged over the cut-offs at which each positive is first found.",
    }
    if (goal := study.choice.goal) and goal.metric.title != "gap":
        terms[goal.metric.title] = goal.metric.meaning
    if study.choice.expected:
        terms["expected on new data"] = "The figure corrected for the cut-off having been chosen on these rows."
    if study.choice.prevalence is not None:
        terms["prevalence"] = "The share of all cases that are positive."
    if study.calibration:
        terms["Brier score"] = "The mean squared gap between the probability and the outcome. Lower is better."
        terms["net benefit"] = "Positives found per row, less the false alarms weighted by the threshold's odds."
    if study.fit:
        terms["odds ratio"] = "What one more unit of a feature, or being in a category, multiplies the odds by."
        terms["p"] = "How often chance alone would give a coefficient this far from zero."
        terms["VIF"] = "How far a term repeats the others. Above 10, its own coefficient means little."
    return terms
