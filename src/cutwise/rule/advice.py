"""What a check comes to, in words: the headline, the figures behind it, and the next step."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from cutwise.core.text import amount, counted, percent
from cutwise.core.wording.options import option
from cutwise.rule.judging import Finding
from cutwise.rule.monitoring import Period, latest_run

if TYPE_CHECKING:
    from cutwise.rule.checking import Check


def headline(check: "Check") -> str:
    """The verdict. With periods, it is about the latest one."""
    rows, run = counted(check.rows, "row"), latest_run(check.periods)
    if check.verdict is None and check.rule.action:
        return f"There is no verdict on these {rows}: " + (
            "the rule promises no gain, or its flags lack treated rows or controls."
            if check.campaign or not check.rule.promises
            else "only outcomes with a control group can show whether the action still pays."
        )
    if check.verdict is None:
        return (
            f"These {rows} have no labels in a column {check.rule.labels.column!r}, so there is no verdict: "
            "a shift in the scores alone does not show a broken rule."
        )
    is_on_untouched = check.campaign and not check.rule.action
    where = f"in {_span(run)}" if run else f"on the {rows} not acted on" if is_on_untouched else f"on these {rows}"
    if check.looks_like_a_campaign:
        return (
            f"The rule is broken {where}, unless you acted on its flags: only the flagged rows' outcomes have "
            "changed, which is also what a working campaign looks like. A control group tells the two apart."
        )
    if check.verdict == "broken":
        return f"The rule is broken {where}."
    if check.verdict == "holds" and check.are_own_rows:
        return f"The rule holds {where}, but that is no test of it."
    if check.verdict == "holds":
        return f"The rule holds {where}{f', as far as the {check.only} rows can show' if check.only else ''}."
    if _is_not_random(check):
        return "Too early to tell: the control group was not drawn at random."
    if check.has_uneven_labels:
        return f"Too early to tell {where}: the verdict depends on the labels that are still missing."
    if past := [each.promise for each in check.latest_findings if each.is_past_its_limit]:
        one = past[0].title if past[0].segment is None else "one segment's figure"
        figures = (
            f"{one} is past its alert level" if len(past) == 1 else f"{len(past)} figures are past their alert levels"
        )
        return f"Too early to tell: {figures} {where}, but chance cannot yet be ruled out."
    return f"Too early to tell {where}: no figure is past its alert level, but there are too few rows to be sure."


def _span(run: Sequence[Period]) -> str:
    return run[0].name if len(run) == 1 else f"{run[0].name} to {run[-1].name}"


def _is_not_random(check: "Check") -> bool:
    return bool(check.campaign and not check.campaign.seems_random)


def reasons(check: "Check") -> Iterator[str]:
    """The figures behind the verdict, and any earlier periods that were bad."""
    if _is_not_random(check):
        yield (
            "The rows that were acted on clearly differ from those held back, in their scores or features. Neither "
            "the action's effect nor the rule can be judged fairly on these rows."
        )
        return
    run = latest_run(check.periods)
    telling = [each for each in check.latest_findings if check.only or each.is_past_its_limit]
    for finding in telling or check.latest_findings[:1]:
        yield _on_one_side(check, finding) if check.only else _change(finding, f" in {run[-1].name}" if run else "")
    if earlier := [each.name for each in check.periods if each.verdict == "broken" and each not in run]:
        yield f"Earlier, the rule was broken in {', '.join(earlier)}."
    if doubtful := [
        each.name for each in check.periods if each.verdict == "too early" and each.is_bad and each not in run
    ]:
        yield f"A figure was past its alert level in {', '.join(doubtful)}, but chance could explain that."
    if run and run[-1] is not check.periods[-1]:
        yield f"The rows after {run[-1].name} have no outcomes yet."


def _change(finding: Finding, when: str) -> str:
    show, title = percent if finding.promise.is_share else amount, finding.promise.title
    now, then = f"{title[0].upper()}{title[1:]} is {show(finding.observed)}{when}.", show(finding.then)
    if finding.promise.cases is None:
        return f"{now} Its guaranteed minimum is {then}."
    return f"{now} When the rule was chosen, {then} was expected."


def _on_one_side(check: "Check", finding: Finding) -> str:
    labels, is_flagged = check.rule.labels, check.only == "flagged"
    now, then = (each if is_flagged or each is None else 1 - each for each in (finding.observed, finding.then))
    which = "were flagged have outcomes" if is_flagged else "were not flagged have outcomes, as with approved loans"
    return (
        f"Only the rows that {which}. Of those, {percent(now)} have {labels.column} = {labels.positive}, against "
        f"{percent(then)} when the rule was chosen. Sensitivity, specificity and the rule's money cannot be judged "
        "without the other rows' outcomes."
    )


def of_the_campaign(check: "Check") -> Iterator[str]:
    """What any action did, if that can be told."""
    found = check.campaign
    if found is None or not found.seems_random:
        return
    sought, change = check.rule.labels.outcome, found.outcomes
    sign, verb = (-1, "prevented") if change.value <= 0 else (1, "added")
    low, high = sorted(round(sign * each) for each in (change.low, change.high))
    unsure = " That could be chance." if change.low <= 0 <= change.high else ""
    yield (
        f"The action {verb} about {counted(round(abs(change.value)), 'case')} of {sought} (95% interval {low:,} to "
        f"{high:,}).{unsure} The share with {sought} is {percent(found.rate_treated)} among the "
        f"{counted(found.treated, 'row')} acted on, and {percent(found.rate_controls)} among the {found.controls:,} "
        "held back."
    )
    if found.unlabelled:
        yield (
            f"That leaves out {counted(found.unlabelled, 'row')} of the two groups without an outcome. If those "
            "differ from the rest, the effect is wrong, so check again when they are in."
        )
    if found.money is None or found.outcome_value is None or found.action_value is None:
        example = option("value", {"outcome": 10, "action": -1})
        yield f"For the money, say what a case and an action are worth, as in {example}."
        return
    case, action = (
        f"{'earns' if each > 0 else 'costs'} {amount(abs(each))}" for each in (found.outcome_value, found.action_value)
    )
    yield (
        f"The action's net value is {amount(found.money.value)} (95% interval {amount(found.money.low)} to "
        f"{amount(found.money.high)}), if each such case {case} and each action {action}."
    )
    if check.rule.pricing and not check.rule.action and change.value < 0:
        yield (
            f"The rule's own {check.rule.pricing.kind} per row assumes that the action prevents every positive that it "
            f"reaches. In this file it prevented about {percent(-found.effect.value / found.rate_controls, 0)} of them."
        )


def next_step(check: "Check") -> str:
    """What to do about the verdict."""
    if check.verdict is None and check.rule.action and not check.rule.promises:
        return "To find a rule that gains, run an experiment in which chance decides who is treated, and choose again."
    if check.verdict is None and check.rule.action:
        return (
            f"Apply the rule with {option('holdout', 0.1)}, and check that list when it has its "
            f"outcomes. For a draw of your own, name its column in {option('treated')}."
        )
    if check.verdict is None:
        return "Check again when these rows have their outcomes."
    if check.are_own_rows:
        return "These seem to be the rows that the rule was chosen on. Check the rule on later rows."
    if _is_not_random(check):
        return f"Next time let chance decide who is held back: apply the rule with {option('holdout', 0.1)}."
    if check.looks_like_a_campaign:
        return (
            f"If you acted on the flags, apply the rule next time with {option('holdout', 0.1)}, and "
            f"check those rows. If you did not, {_mend(check)}"
        )
    if check.verdict == "broken":
        return _mend(check)[0].upper() + _mend(check)[1:]
    if (
        (found := check.campaign)
        and not check.rule.action
        and found.money
        and found.money.high < 0
        and not found.unlabelled
    ):
        return (
            "The action loses money on this list, whatever the rule's verdict. Change the action, or find the rows "
            f"on which it pays, by choosing the rule again with {option('treated')}."
        )
    return "Keep using the rule." if check.verdict == "holds" else _wait(check)


def _wait(check: "Check") -> str:
    if check.has_uneven_labels:
        return "Keep the rule for now, and check again with the missing labels."
    if check.more_rows:
        return f"Keep the rule for now, and check again with about {counted(check.more_rows, 'more labelled row')}."
    if any(not each.low <= each.limit <= each.high for each in check.latest_findings if each.is_past_its_limit):
        return (
            f"The doubt comes from the {counted(check.rule.scores.rows, 'row')} that the rule was chosen on, so more "
            f"new rows will not settle it. To be sure, choose the cut-off again {_on_recent_rows(check)}"
        )
    return "Keep the rule for now, and check again with more labelled rows."


def _on_recent_rows(check: "Check") -> str:
    if check.only:
        return "on recent rows, with outcomes for a random sample of the other rows too."
    return f"on recent rows: {check.rule.command}" if check.rule.command else "on recent rows."


def _mend(check: "Check") -> str:
    then, now, again = check.rule.auc, check.auc, _on_recent_rows(check)
    if check.rule.action:
        return f"run a new experiment, and choose the rule again {again}"
    if then is None or now is None:
        return f"choose the cut-off again {again}"
    aucs = f"its AUC is {now.value:.3f}, and was {then.value:.3f}"
    if not check.has_decayed:
        return f"choose the cut-off again, as the score still ranks the rows about as well ({aucs}). Do so {again}"
    refit = f"refit the model, because the ranking itself has decayed: {aucs}."
    return f"{refit} Do so {again}" if check.rule.scorer.adds_scores else refit
