"""A line for each term that a report uses. The manual's glossary is written from these too."""

from collections.abc import Iterable

from cutwise.core.curve import Curve
from cutwise.core.goals import Crossing
from cutwise.core.metrics import METRICS
from cutwise.report.words import outcome
from cutwise.study import Choice, Comparison

ZONE_NAMES = {"yes": "flagged", "review": "reviewed", "no": "left alone"}
TERMS = {
    "positive": "A row with the outcome that the rule looks for. Every other row is a negative.",
    "label": "The column of true outcomes, such as whether each customer left.",
    "score": "A number that ranks the rows by risk, such as a model's probability or a laboratory value.",
    "feature": "A column that a model uses to work out its score.",
    "optimal cut-off": "The cut-off that does best by your goal, such as the lowest cost, within any limits you set.",
    "rule": "How each row is decided: a cut-off, with any model that makes the score. A rule can be saved and applied.",
    "confusion matrix": "Four counts: the positives found and missed, the false alarms, and the negatives left alone.",
    "guaranteed minimum": "A minimum, such as 90% sensitivity, that holds on new data with a stated confidence.",
    "subject": "A customer or patient who has several rows. Such rows are not independent of each other.",
    "horizon": "For an outcome that takes time, the time by which the event must happen for a row to be positive.",
    "censored": "Last seen before the horizon without the event, so that the row's outcome is unknown.",
    "scorecard": "A model that gives whole points for each column, so that the score can be added up by hand.",
    "flag": "To pick a row for action, as a likely positive.",
    "cut-off": "The score at which flagging starts. A row with exactly that score is flagged.",
    "false alarm": "A negative that is flagged; also called a false positive (fp).",
    "missed": "A positive that is left alone; also called a false negative (fn).",
    "ROC curve": "Sensitivity against the false positive rate, at every cut-off. Nearer the top left is better.",
    "AUC": "The area under the ROC curve: the chance that a positive ranks before a negative. 0.5 is a coin toss.",
    "95% interval": "The likely range of a figure. About 19 in 20 such ranges contain the true figure.",
    "new data": "What to expect on other rows like these. A rule tends to look better on the rows it was chosen on.",
    "recall": "Another name for sensitivity, which is also called the true positive rate (TPR).",
    "average precision": "Precision, averaged over the cut-offs at which each positive is first found.",
    "Gini": "The AUC on another scale: 2 times the AUC, less 1.",
    "KS": "The widest gap, over all cut-offs, between the shares of the positives and the negatives that are flagged.",
    "prevalence": "The share of all cases that are positive.",
    "cross-validated": "Each row is scored by a model that was fitted without that row; also called out of fold.",
    "calibration slope": "1 if the probabilities are as extreme as they should be, and less if too extreme.",
    "Brier score": "The mean squared gap between the probability and the outcome. Lower is better.",
    "net benefit": "Positives found per row, less the false alarms weighted by the threshold's odds.",
    "grey zone": "The scores that are too uncertain to decide on. Rows in the grey zone are reviewed.",
    "review": "A closer look, such as another test. The figures assume that a review always gives the right answer.",
    "risk": "The share of rows that are positive, in a zone or among similar rows.",
    "likelihood ratio": "How many times commoner a result is among positives than among negatives.",
    "expected gain": "What flagging a row gains on average, given the row's risk and its own amounts.",
    "segment": "The rows that share one value of a column.",
    "backtest": "For each period, the rule is chosen on the earlier periods only, and is then judged on that period.",
    "alert level": "In a check, the worst value of a figure that is still acceptable.",
}
OF_A_MODEL = {
    "odds ratio": "What a step up in a feature, or being in a category, multiplies the odds of being positive by.",
    "p": "How often chance alone would give a coefficient this far from zero.",
    "VIF": "The variance inflation factor: how far a term repeats the others. Above 10, its coefficient means little.",
}
OF_AN_EXPERIMENT = {
    "treated and controls": "In an experiment, the treated rows get the action and the controls do not. Chance decides "
    "which rows are treated, so any further difference in their outcomes comes from the action.",
    "effect": "The probability of the outcome with the action, less the probability without the action. An effect of "
    "-0.05 means that 100 actions prevent 5 outcomes. It is also called uplift.",
    "gain": "What acting on some rows earns, compared with acting on nobody: the value of the outcomes that the action "
    "changes, less the cost of the actions.",
    "acting by risk": "Acting on the rows whose outcome is likely enough to pay for an action that always works. A "
    "rule that is chosen without an experiment does this.",
    "95% interval": TERMS["95% interval"],
}


def defined(names: Iterable[str], own: dict[str, str] | None = None) -> dict[str, str]:
    """The terms that every report uses, those of the terms and metrics `names`, and a report's `own`, in order."""
    terms: dict[str, str] = {}
    for name in ("positive", "flag", "cut-off", "false alarm", "95% interval", "sensitivity", "specificity", *names):
        terms |= {name: TERMS[name]} if name in TERMS else {METRICS[name].title: METRICS[name].meaning}
    return dict(sorted((terms | (own or {})).items(), key=lambda term: term[0].casefold()))


def _on_a_curve(curve: Curve, names: Iterable[str], own: dict[str, str]) -> dict[str, str]:
    positive = f"A row with {outcome(curve)}. Every other row is a negative."
    return defined(["ROC curve", "AUC", "fpr", *names], {"positive": positive, **own})


def of_comparison(comparison: Comparison) -> dict[str, str]:
    own = {"p": "How often chance alone would give a difference this large. Holm's allows for every pair."}
    return _on_a_curve(next(iter(comparison.curves.values())), [], own)


def of_choice(choice: Choice) -> dict[str, str]:
    is_simple = choice.recipe.is_simple
    is_calibrated = choice.with_calibration or (is_simple and (choice.test or choice.curve).seems_probability)
    groups = {
        ("precision", "missed"): True,
        ("optimal cut-off",): is_simple and choice.criterion,
        ("guaranteed minimum",): choice.confidence,
        ("subject",): choice.curve.clusters,
        ("horizon", "censored"): choice.curve.followed,
        ("recall", "npv", "accuracy", "flag_rate", "lr_positive", "lr_negative"): is_simple or choice.on_test,
        ("f1", "youden", "average precision", "Gini", "KS"): is_simple,
        ("new data",): choice.expected,
        ("prevalence",): choice.prevalence,
        ("calibration slope", "Brier score", "net benefit"): is_calibrated,
        ("grey zone", "review", "risk", "likelihood ratio"): choice.policy.reviews,
        ("expected gain", "risk"): choice.policy.ranks_by_gain,
        ("segment",): choice.segments,
        ("backtest",): choice.backtest,
        ("cross-validated", "feature"): choice.fit,
    }
    own = dict(OF_A_MODEL) if choice.fit else {}
    if choice.goal and not (is_simple and isinstance(choice.goal, Crossing)):
        own[choice.recipe.baseline_metric.title] = choice.recipe.baseline_metric.meaning
    return _on_a_curve(choice.curve, (name for names, is_used in groups.items() if is_used for name in names), own)
