"""The report of saved rules that are judged on the same rows."""

from collections.abc import Iterator
from typing import Any

from cutwise.core.text import amount, counted
from cutwise.report import record as records
from cutwise.report.blocks import Block, Column, Report, Row, Section, Sentence, Table, lead_in
from cutwise.report.closing import closing, warnings
from cutwise.report.glossary import defined
from cutwise.study.rule_comparison import Challenge, RuleComparison


def report(found: RuleComparison) -> Report:
    first, rows = next(iter(found.outcomes)), next(iter(found.outcomes.values())).rows
    headline = f"Use {found.use}" if found.use else "No rule is clearly better"
    reasons = [_reason(found, first, each) for each in found.challenges]
    sections = [
        Section("The decision", list(map(Sentence, [f"{headline}.", *reasons])), shown="brief"),
        warnings(found.notes),
        Section("Each rule", list(_rules(found))),
        *(Section(f"{each.rule} against {first}", _against(found, first, each)) for each in found.challenges),
        *closing(found.notes, terms=defined(["missed", *(["review"] if _has_reviews(found) else [])])),
    ]
    kicker = f"Comparison of rules \N{MIDDLE DOT} {counted(rows, 'row')}"
    return Report(kicker, headline, " ".join(reasons), sections, main_table="rules")


def _has_reviews(found: RuleComparison) -> bool:
    return any(each.reviewed.flagged for each in found.outcomes.values())


def _more_or_fewer(number: float, noun: str) -> str:
    return f"{amount(abs(number))} {'more' if number >= 0 else 'fewer'} {noun}"


def _reason(found: RuleComparison, first: str, challenge: Challenge) -> str:
    name, differences = challenge.rule, challenge.differences
    if not challenge.changes:
        return f"{name} decides every row as {first} does."
    if found.amounts:
        money = differences["money"]
        sign, verb = (1, "rises") if money.value >= 0 else (-1, "falls")
        low, high = map(amount, sorted((sign * money.low, sign * money.high)))
        change = f"{verb} by {amount(abs(money.value))} (95% interval {low} to {high})"
        return f"With {name} in place of {first}, the total {found.amounts.kind} {change}."
    missed, alarms, reviewed = (differences[each].value for each in ("missed", "false_alarms", "reviewed"))
    parts = [_more_or_fewer(missed, "missed positives"), _more_or_fewer(alarms, "false alarms")]
    parts += [_more_or_fewer(reviewed, "reviews")] if reviewed else []
    said = f"Compared with {first}, {name} has {' and '.join(parts)}."
    if missed * alarms >= 0 or reviewed:
        return said
    finds_more, other = (name, first) if missed < 0 else (first, name)
    price = amount(-alarms / missed)
    return f"{said} Use {finds_more} if a miss costs more than {price} false alarms. Otherwise use {other}."


def _rules(found: RuleComparison) -> Iterator[Block]:
    kind = found.amounts.kind if found.amounts else "money"
    reviews = _has_reviews(found)
    first = next(iter(found.outcomes))
    beaten = {first if each.better == each.rule else each.rule for each in found.challenges if each.better}
    columns = [
        Column("rule", "rule"),
        Column(kind, kind, "count", shown="everywhere" if found.amounts else "nowhere"),
        Column("flagged", "flagged", "count"),
        Column("reviewed", "reviewed", "count", shown="everywhere" if reviews else "nowhere"),
        Column("missed", "missed", "count"),
        Column("false_alarms", "false alarms", "count"),
        Column("sensitivity", "sensitivity", "share", short="sens"),
        Column("specificity", "specificity", "share", short="spec"),
    ]
    rows = [
        Row(
            [
                name,
                each.money,
                each.flagged,
                each.reviewed.flagged,
                each.passed.fn,
                each.fp,
                each.sensitivity,
                each.specificity,
            ],
            marked=name == found.use,
            is_bad=name in beaten,
        )
        for name, each in found.outcomes.items()
    ]
    if beaten:
        yield lead_in("A rule is marked in red if another rule is clearly better.")
    yield Table("rules", columns, rows)


def _against(found: RuleComparison, first: str, challenge: Challenge) -> Iterator[Block]:
    place = found.challenges.index(challenge)
    suffix = f"_{place + 1}" if place else ""
    titles: dict[str, str] = {"money": found.amounts.kind} if found.amounts else {}
    titles |= {"errors": "errors", "missed": "missed", "false_alarms": "false alarms"}
    titles |= {"reviewed": "reviewed"} if challenge.differences["reviewed"].value else {}
    columns = [Column("figure", ""), Column("difference", f"change with {challenge.rule}", "count", short="change")]
    columns.append(Column("", "95% interval", "count", interval="bounds"))
    rows = [
        Row([title, challenge.differences[name].value, challenge.differences[name]]) for name, title in titles.items()
    ]
    yield lead_in(
        f"How each total changes if {challenge.rule} takes the place of {first}. A change could be chance if its "
        "interval includes 0. Errors are missed positives and false alarms together."
    )
    yield Table(f"differences{suffix}", columns, rows)
    if challenge.changes:
        yield lead_in('The rows on which the two rules disagree. "yes" is flagged, and "no" is left alone.')
        columns = [Column("before", first), Column("after", challenge.rule)]
        columns += [Column(name, name, "count") for name in ("positives", "negatives")]
        yield Table(f"changes{suffix}", columns, [Row(list(vars(each).values())) for each in challenge.changes])


def record(found: RuleComparison) -> dict[str, Any]:
    rules = [
        {"name": name, **records.figures(each), "intervals": each.intervals} for name, each in found.outcomes.items()
    ]
    return {"use": found.use, "rules": rules, "challenges": found.challenges, "notes": found.notes}


def metrics(found: RuleComparison) -> dict[str, Any]:
    return {
        f"{name}_difference/{each.rule}": change.value
        for each in found.challenges
        for name, change in each.differences.items()
    }
