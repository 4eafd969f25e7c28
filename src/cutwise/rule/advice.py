"""What a check comes to, in words: the headline, the figures behind it, and the next step."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from cutwise.core.text import amount, counted, percent
from cutwise.core.wording.options import option
from cutwise.rule.campaign import Campaign
from cutwise.rule.judging import Finding
from cutwise.rule.monitoring import Period, latest_run

if TYPE_CHECKING:
    from cutwise.rule.checking import Check


def headline(check: "Check") -> str:
    """The verdict. With periods, it is about the latest one."""
    rows, run = counted(check.rows, "row"), latest_run(check.periods)
    if check.verdict is None:
        return (
            f"These {rows} have no labels in a column {check.rule.labels.column!r}, so there is no verdict: "
            "a shift in the scores alone does not show a broken rule."
        )
    where = f"in {_span(run)}" if run else f"on the {rows} not acted on" if check.campaign else f"on these {rows}"
    if check.verdict == "broken":
        if check.looks_like_a_campaign:
            return (
                f"The rule is broken {where}, unless you acted on its flags: only the flagged rows' outcomes have "
                "changed, which is also what a working campaign looks like. A control group tells the two apart."
            )
        return f"The rule is broken {where}."
    if check.verdict == "holds":
        part = ", as far as the rows that it did not flag can show" if check.has_only_unflagged else ""
        return f"The rule holds {where}{part}."
    if check.campaign and not check.campaign.seems_random:
        return "Too early to tell: the control group was not drawn at random."
    if check.has_uneven_labels:
        return f"Too early to tell {where}: the verdict depends on the labels that are still missing."
    if past := [each.promise.title for each in check.latest_findings if each.is_past_its_limit]:
        figures = (
            f"{past[0]} is past its alert level"
            if len(past) == 1
            else f"{len(past)} figures are past their alert levels"
        )
        return f"Too early to tell: {figures} {where}, but chance cannot yet be ruled out."
    return f"Too early to tell {where}: no figure is past its alert level, but there are too few rows to be sure."


def _span(run: Sequence[Period]) -> str:
    return run[0].name if len(run) == 1 else f"{run[0].name} to {run[-1].name}"


def reasons(check: "Check") -> Iterator[str]:
    """The figures behind the verdict, and any earlier periods that were broken."""
    run = latest_run(check.periods)
    if check.campaign and not check.campaign.seems_random:
        yield (
            "The rows that were acted on have clearly other scores than those held back. Neither the action's effect "
            "nor the rule can be judged fairly on these rows."
        )
        return
    for finding in check.latest_findings:
        if check.has_only_unflagged and finding.promise.metric == "npv" and finding.observed is not None:
            yield _among_the_unflagged(check, finding, finding.observed)
        elif finding.is_past_its_limit:
            show, title = percent if finding.promise.is_share else amount, finding.promise.title
            then = "is guaranteed to be" if finding.promise.cases is None else "was"
            yield (
                f"{title[0].upper()}{title[1:]} is {show(finding.observed)}{f' in {run[-1].name}' if run else ''}. It "
                f"{then} "
                f"{show(finding.then)}{'' if finding.promise.cases is None else ' when the rule was chosen'}."
            )
    if earlier := [each.name for each in check.periods if each.verdict == "broken" and each not in run]:
        yield f"Earlier, the rule was broken in {', '.join(earlier)}."
    yield from _of_the_campaign(check, check.campaign) if check.campaign else ()


def _of_the_campaign(check: "Check", found: Campaign) -> Iterator[str]:
    labels, change = check.rule.labels, found.outcomes
    sign, verb = (-1, "prevented") if change.value <= 0 else (1, "added")
    low, high = map(amount, sorted((sign * change.low, sign * change.high)))
    unsure = " That could be chance." if change.low <= 0 <= change.high else ""
    yield (
        f"The action {verb} about {amount(abs(change.value))} cases of {labels.column} = {labels.positive} (95% "
        "interval "
        f"{low} to {high}). They are {percent(found.rate_treated)} of the {counted(found.treated, 'row')} acted on, "
        "and "
        f"{percent(found.rate_controls)} of the {amount(found.controls)} held back.{unsure}"
    )
    if (money := found.money) and found.outcome_value is not None and found.action_value is not None:
        case, action = (
            f"{'earns' if each > 0 else 'costs'} {amount(abs(each))}"
            for each in (found.outcome_value, found.action_value)
        )
        yield (
            f"The action's net value is {amount(money.value)} (95% interval {amount(money.low)} to "
            f"{amount(money.high)}), if "
            f"each such case {case} and each action {action}. For other values, give "
            f"{option('value', {'outcome': 10, 'action': -1})}."
        )


def _among_the_unflagged(check: "Check", finding: Finding, npv: float) -> str:
    labels = check.rule.labels
    return (
        f"Only the rows that were not flagged have outcomes, as with approved loans. Of those, {percent(1 - npv)} have "
        f"{labels.column} = {labels.positive}, against {percent(1 - finding.then)} when the rule was chosen. "
        "Sensitivity, specificity and the money cannot be judged without the outcomes of flagged rows."
    )


def next_step(check: "Check") -> str:
    """What to do about the verdict."""
    if check.verdict is None:
        return "Check again when these rows have their outcomes."
    if check.are_own_rows:
        return (
            "These seem to be the rows that the rule was chosen on, so they are no test of it. Check it on later rows."
        )
    if check.campaign and not check.campaign.seems_random:
        return f"Next time let chance decide who is held back, with apply {option('holdout', 0.1)}."
    if check.verdict == "holds":
        return "Keep using the rule."
    if check.verdict == "too early":
        more = f"about {counted(check.more_rows, 'more labelled row')}" if check.more_rows else "more labelled rows"
        return (
            f"Keep the rule for now, and check again with {'the missing labels' if check.has_uneven_labels else more}."
        )
    if check.looks_like_a_campaign:
        return (
            f"If you acted on the flags, hold back a random tenth next time, with apply {option('holdout', 0.1)}, and "
            f"check those rows. If you did not, {_mend(check)}"
        )
    mend = _mend(check)
    return mend[0].upper() + mend[1:]


def _mend(check: "Check") -> str:
    rule, then, now = check.rule, check.rule.auc, check.auc
    again = f"on recent rows: {rule.command}" if rule.command else "on recent rows."
    if then is None or now is None:
        return f"choose the cut-off again {again}"
    aucs = f"its AUC is {now.value:.3f}, and was {then.value:.3f}"
    if not check.has_decayed:
        return f"choose the cut-off again, as the score still ranks the rows about as well ({aucs}). Do so {again}"
    refit = f"refit the model, because the ranking itself has decayed: {aucs}."
    return f"{refit} Do so {again}" if rule.scorer.adds_scores else refit
