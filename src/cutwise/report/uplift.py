"""The report of a rule for whom to act on, which is judged by what the action was measured to gain."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import msgspec

from cutwise.core.text import amount, counted, exactly, percent
from cutwise.report import fit, words
from cutwise.report.blocks import Block, Column, Figure, Lines, Report, Row, Section, Sentence, Table, lead_in
from cutwise.report.closing import ABOUT_LEAKS, closing, warnings, with_code
from cutwise.report.glossary import OF_AN_EXPERIMENT
from cutwise.rule.gain import Gain
from cutwise.rule.policies import Cutoff, Everyone
from cutwise.stats.interval import Interval
from cutwise.study.uplift.choice import NOBODY, UpliftChoice

SAID_FIRST = ("not_random", "no_gain_on_new_rows")
DOUBTS = ("action_earns", "action_does_harm", "other_end_gains", *ABOUT_LEAKS)
"""The notes that question what the user gave. The terminal has them right under the headline."""
MOST_MODIFIERS = 3
SMALLEST_MODIFIER = 0.02


def report(choice: UpliftChoice) -> Report:
    notes = [each for each in choice.notes if each.code not in (*SAID_FIRST, *DOUBTS)]
    doubts = with_code(choice.notes, *DOUBTS)
    headline, opening = _headline(choice), [*with_code(choice.notes, *SAID_FIRST), *_findings(choice)]
    is_random, preparation = not choice.predictors_of_treatment, choice.curve.subject.notes
    technical = [each for each in preparation if each.code != "outside_the_draw"]
    parts = [
        Section(
            "The decision",
            list(map(Sentence, [f"{headline}.", *doubts, *opening, f"Goal: {_goal(choice)}."])),
            shown="brief",
        ),
        warnings([*doubts, *notes], [each for each in technical if each not in doubts]),
        *(_measured(choice) if is_random else ()),
        *([fit.columns_section(choice.fit.columns, _modifiers(choice) if is_random else "")] if choice.fit else ()),
        Section("", [_groups(choice)], shown="nowhere" if is_random else "everywhere"),
        *closing(notes, technical, terms=OF_AN_EXPERIMENT, methods=methods(choice)),
    ]
    return Report(
        f"Campaign report \N{MIDDLE DOT} {counted(choice.rows.sample.subject.rows, 'row')}",
        headline,
        " ".join(opening),
        parts,
        main_table="gains" if is_random else "groups",
        goal=_goal(choice),
        caption=f"Goal: {_goal(choice)}.",
    )


def _goal(choice: UpliftChoice) -> str:
    description = choice.recipe.description.replace("the lowest cost with", "the highest gain with costs of")
    description = description.replace("the highest value", "the highest gain")
    if choice.values.columns:
        return description
    outcome, action = (
        f"{'earns' if each[0] > 0 else 'costs'} {amount(abs(each[0]))}"
        for each in (choice.stakes.outcome, choice.stakes.action)
    )
    return f"{description}. That is, each case of {words.outcome(choice.curve)} {outcome}, and each action {action}"


def _headline(choice: UpliftChoice) -> str:
    if choice.predictors_of_treatment:
        return "This file cannot show what the action does"
    if choice.policy == NOBODY:
        return "Act on nobody: the action is not expected to pay for itself"
    if choice.expected and choice.expected.low < 0:
        return f"Acting on {choice.condition} may pay, but the experiment is too small to be sure"
    return f"Act on {choice.condition}"


def _money(gain: Interval) -> str:
    return f"{amount(gain.value)} (95% interval {amount(gain.low)} to {amount(gain.high)})"


def _findings(choice: UpliftChoice) -> Iterator[str]:
    here, expected = choice.here, choice.expected
    if choice.predictors_of_treatment:
        yield (
            f"Taken at face value, the file favours acting on {choice.condition}. Do not rely on that rule: first "
            "run an experiment in which chance decides who is treated."
        )
        return
    if choice.policy == NOBODY:
        yield f"Among all {counted(here.rows, 'row')}, {_rates(choice, choice.everyone)}"
        if (gain := choice.everyone.money) and gain.value < 0:
            yield f"Acting on everyone would lose {_money(Interval(-gain.value, -gain.high, -gain.low, gain.method))}."
        elif gain:
            yield f"Acting on everyone would gain {_money(gain)}."
        return
    if choice.fit:
        yield (
            f"A row's effect is how much the model expects the action to change its probability of "
            f"{words.outcome(choice.curve)}. Apply the rule to a table to see each row's effect."
        )
    share = percent(here.flagged / here.rows)
    yield f"The rule acts on {amount(here.flagged)} of {counted(here.rows, 'row')} ({share})."
    if here.money is None or expected is None:
        yield "Those rows lack treated rows or controls, so the gain cannot be measured."
        return
    yield f"Among those rows, {_rates(choice, here)}"
    if expected.low < 0 < expected.value:
        yield (
            f"On as many new rows, the estimated gain is {_money(expected)}. A loss cannot be ruled out, so keep a "
            "control group if you act."
        )
    else:
        yield f"On as many new rows, expect to gain {_money(expected)}."
    others = {"on everyone": (choice.everyone, choice.over_everyone), "by risk": (choice.by_risk, choice.over_risk)}
    for name, (other, lead) in others.items():
        is_said = other.flagged in (0, other.rows) if name == "by risk" else choice.policy == Everyone()
        if lead and not is_said and other.flagged <= choice.recipe.flags_allowed(other.rows)[1]:
            verdict = "better than" if lead.low > 0 else "worse than" if lead.high < 0 else "not clearly different from"
            yield f"The rule is {verdict} acting {name}: its lead is {_money(lead)}."


def _rates(choice: UpliftChoice, gain: Gain) -> str:
    digits = 1 if max(gain.rate_treated or 0, gain.rate_controls or 0) >= 0.05 else 2
    return (
        f"{percent(gain.rate_treated, digits)} of the {gain.treated:,} treated had {words.outcome(choice.curve)}, "
        f"against {percent(gain.rate_controls, digits)} of the {counted(gain.controls, 'control')}."
    )


def _groups(choice: UpliftChoice) -> Table:
    every = choice.everyone
    columns = [Column("group", "group"), Column("rows", "rows", "count"), Column("rate", "positive", "share")]
    rows = [Row(["treated", every.treated, every.rate_treated]), Row(["controls", every.controls, every.rate_controls])]
    return Table("groups", columns, rows)


def _measured(choice: UpliftChoice) -> Iterator[Section]:
    yield Section("Is the rule worth having?", _beside(choice))
    yield Section("The gain for each number of rows", _curve(choice), shown="detail")
    if choice.on_test:
        yield Section("On rows that played no part in the choice", [_table("test", "", {"test rows": choice.on_test})])
    for place, (column, gains) in enumerate(groupby((*choice.own_segments, *choice.by), lambda each: each.column)):
        yield Section(f"By {words.brief(column)}", _segments(choice, list(gains), place))
    if choice.backtest:
        yield Section("Over time", _backtest(choice.backtest))


def _beside(choice: UpliftChoice) -> Iterator[Block]:
    here = choice.here
    columns = [
        Column("rule", "act on"),
        Column("flagged", "rows", "count"),
        Column("gain", "gain", "count"),
        Column("", "95% interval", "count", interval="bounds"),
        Column("per_thousand", "per 1,000 rows", "count", spelt_out="gain per 1,000 rows of the file"),
    ]
    options = {
        "the rule, in this file": (here.flagged, here.money),
        "the rule, on new rows": (here.flagged, choice.expected),
        "everyone": (here.rows, choice.everyone.money),
        "by risk": (choice.by_risk.flagged, choice.by_risk.money),
    }
    rows = [
        Row([name, flagged, gain.value, gain, 1000 * gain.value / here.rows], marked=name.endswith("new rows"))
        for name, (flagged, gain) in options.items()
        if gain and not (choice.policy == NOBODY and name.startswith("the rule"))
    ]
    yield lead_in("A rule always looks best in the file that it was chosen on, so rely on its gain on new rows.")
    yield Table("gains", columns, rows, caption="Gain over acting on nobody")
    yield Sentence(
        '"By risk" acts on the rows that are likeliest to be positive, whether or not the action moves them.', "aside"
    )


def _curve(choice: UpliftChoice) -> Iterator[Block]:
    def line(gains: Sequence[Gain], end: str = "value") -> tuple[list[float], list[float]]:
        return [each.flagged / each.rows for each in gains], [getattr(each.money, end) for each in gains]

    points, here = choice.gain_curve, choice.here
    series = {"by effect" if choice.fit else "by the score": line(points)}
    series |= {"by risk": line(choice.gain_curve_by_risk)} if choice.fit else {}
    yield lead_in(
        "The rows are in the rule's order, and the curve shows the gain of acting on the first of them. The dotted "
        f"line is for rows picked at random.{' The curves are cross-validated.' if choice.fit else ''}"
    )
    yield Figure(
        "lines",
        Lines(
            "Cumulative gain (Qini curve)",
            "Share of rows acted on",
            "Gain",
            series,
            in_percent="x",
            references={"at random": line([points[0], points[-1]])},
            marks={"the rule": here.flagged / here.rows},
            band=(line(points, "low")[1], line(points, "high")[1]),
        ),
    )
    tenths = (min(points, key=lambda each: abs(10 * each.flagged / each.rows - tenth)) for tenth in range(1, 11))
    yield _table(
        "cumulative_gain", "first", {percent(each.flagged / each.rows, 0): each for each in tenths if each.flagged}
    )


def _table(name: str, title: str, gains: dict[str, Gain]) -> Table:
    columns = [
        Column("name", title),
        Column("rows", "rows", "count", shown="nowhere" if name == "cumulative_gain" else "full"),
        Column("flagged", "acted on", "count"),
        Column("rate_treated", "treated", "share", spelt_out="positive if treated"),
        Column("rate_controls", "controls", "share", spelt_out="positive if not"),
        Column("gain", "gain", "count"),
        Column("", "95% interval", "count", interval="bounds"),
    ]

    def row(name: str, each: Gain) -> Row:
        rates = (each.rate_treated, each.rate_controls) if each.flagged else ("", "")
        cells = [
            name,
            each.rows,
            each.flagged,
            *rates,
            each.money and each.money.value,
            each.money if each.flagged else "",
        ]
        return Row(cells, marked=bool(each.money and each.money.high < 0))

    return Table(name, columns, [row(*each) for each in gains.items()])


def _segments(choice: UpliftChoice, gains: Sequence[Gain], place: int) -> Iterator[Block]:
    column = gains[0].column or ""
    name = "segments" if not place else "by" if choice.own_segments and place == 1 else f"by_{column}"
    yield _table(name, column, {each.name: each for each in gains})
    if choice.fit:
        yield Sentence("The shares of positives and the gains are cross-validated.", "aside")
    if choice.own_segments and not place and (cutoffs := choice.policy.named_cutoffs):
        listed = ", ".join(f"{each.name} {exactly(cutoffs.get(each.name))}" for each in gains)
        yield Sentence(f"The cut-offs are: {listed}.")


def _backtest(gains: Sequence[Gain]) -> Iterator[Block]:
    measured = [each.money for each in gains if each.money]
    losses = [each.name for each in gains if each.money and each.money.high < 0]
    yield Sentence(
        f"Chosen anew before each of {counted(len(gains), 'period')}, the rule gained "
        f"{amount(sum(each.value for each in measured))} in all."
        + (f" It clearly lost money in {', '.join(losses)}." if losses else "")
    )
    yield _table("backtest", gains[0].column or "", {each.name: each for each in gains})


def _modifiers(choice: UpliftChoice) -> str:
    spreads = choice.fit.modifiers if choice.fit else {}
    names = [words.brief(name) for name, spread in spreads.items() if spread >= SMALLEST_MODIFIER][:MOST_MODIFIERS]
    if not names:
        return "No feature clearly changes what the action does to the odds, so the effects follow from the risks."
    return f"The features that change the action's effect most are: {', '.join(names)}."


def methods(choice: UpliftChoice) -> str:
    """The methods, for a paper."""
    sentences = [
        "The gain from acting on a set of rows was estimated as their number times the difference in mean value "
        "between the treated rows and the controls in the set, less the cost of the actions, with a Wald interval."
    ]
    if choice.fit:
        sentences.append(
            "Each row's effect was predicted by a penalised logistic model with splines and with interactions between "
            "the treatment and every term. The penalties were chosen by marginal likelihood. The gain on new rows was "
            f"estimated by {choice.fit.folds.count}-fold cross-validation, with the whole fit repeated in each fold."
        )
    elif not choice.recipe.given:
        sentences.append(
            "The cut-off was the one with the highest estimated gain. The gain on new rows was estimated by "
            "cross-validation, with the cut-off chosen again in each fold."
        )
    return " ".join(sentences)


def _gain(gain: Gain, *, is_random: bool) -> dict[str, Any]:
    return vars(gain) | ({} if is_random else {"outcomes": None, "money": None})


def record(choice: UpliftChoice) -> dict[str, Any]:
    subject, is_random = choice.rows.sample.subject, not choice.predictors_of_treatment

    def listed(gains: Sequence[Gain]) -> list[dict[str, Any]]:
        return [_gain(each, is_random=is_random) for each in gains]

    here, everyone, by_risk = listed([choice.here, choice.everyone, choice.by_risk])
    has_one = isinstance(choice.policy, Cutoff | Everyone)
    rule = {"operator": subject.operator, **({"cutoff": choice.cutoff} if has_one else {}), "acts_on": choice.condition}
    on_request = {
        "model": choice.fit and {name: getattr(choice.fit, name) for name in ("columns", "modifiers", "folds")},
        "test": choice.on_test and listed([choice.on_test])[0],
        "segments": listed(choice.segments),
        "by": choice.own_segments and listed(choice.by),
        "backtest": choice.backtest and {"column": choice.backtest[0].column, "trials": listed(choice.backtest)},
    }
    return {
        "label": subject.label,
        "score": subject.score,
        "positive": subject.classes.positive,
        "treated": subject.treated,
        "rows": {"used": subject.rows, "left_out": subject.left_out.total},
        "seems_random": is_random,
        "policy": msgspec.to_builtins(choice.policy),
        "choice": rule | here | {"cutoffs": choice.policy.named_cutoffs, "expected": choice.expected},
        "everyone": everyone | {"lead": choice.over_everyone},
        "by_risk": by_risk | {"lead": choice.over_risk},
        "gain_curve": listed(choice.gain_curve),
        **{name: part for name, part in on_request.items() if part},
        "methods": methods(choice),
        "notes": choice.notes,
    }


def metrics(choice: UpliftChoice) -> dict[str, Any]:
    gains = {"gain": choice.here.money, "expected_gain": choice.expected, "everyone_gain": choice.everyone.money}
    gains["test_gain"] = choice.on_test.money if choice.on_test else None
    measured = {name: each.value for name, each in gains.items() if each and not choice.predictors_of_treatment}
    return {"rows": choice.here.rows, "flagged": choice.here.flagged, **measured}
