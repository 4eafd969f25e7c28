"""The questions that whoever decides will ask, answered without statistics."""

from collections.abc import Iterator
from dataclasses import dataclass

from cutwise.core.goals import Cost, Crossing, Limit, Payoff, find_goal
from cutwise.core.metrics import Confusion
from cutwise.core.search import Problem
from cutwise.core.text import amount, counted, exactly, percent
from cutwise.criterion import Criterion
from cutwise.report import backtest
from cutwise.report.blocks import Outcomes, Section, Sentence
from cutwise.report.words import brief, cutoff_range, outcome
from cutwise.stats.floors import as_floor
from cutwise.stats.interval import Interval
from cutwise.study import Choice

OUTCOMES = {"tp": "found positive", "fp": "false alarm", "fn": "missed positive", "tn": "negative left alone"}
CROSS_VALIDATED = (
    "The counts in this report are cross-validated: each row was scored by a model that was fitted without that row. "
    "The saved rule uses the model fitted on all rows. On the same file, that model therefore flags some other "
    "rows, and finds a slightly different number of positives."
)
OF_THE_SAVED_MODEL = (
    "The counts for this file come from the model fitted on all rows, as those of the saved rule do, and so they "
    "flatter the model a little. The figures for new data are cross-validated: each row was scored by a model that "
    "was fitted without that row."
)

_GOALS = {
    "balance": (
        "Balance",
        "balances the two kinds of error: sensitivity (the share of positives that are found) meets specificity (the "
        "share of negatives that are left alone)",
    ),
    "youden": (
        "Best separation (Youden)",
        "has the highest Youden's J: the share of positives that are found, less the share of negatives that are "
        "wrongly flagged",
    ),
    "f1": (
        "Best F1",
        "has the highest F1, which combines the share of positives that are found with the share of flags that are "
        "right",
    ),
    "accuracy": ("Fewest errors", "makes the fewest errors, counting a missed positive and a false alarm alike"),
}
"""The title of each common goal, and what its optimal cut-off does."""


def named_choices(choice: Choice) -> dict[str, tuple[str, Choice]]:
    """The chosen cut-off, then those of the habit and the common goals: by their keys, each with its title."""
    named = {"chosen": ("Chosen", choice)}
    if choice.habit:
        named["habit"] = ("The usual 0.5", choice.habit)
    return named | {name: (_GOALS[name][0], each) for name, each in choice.alternatives.items()}


def limit_in_words(limit: Limit) -> str:
    bound = f"{round(100 * limit.bound, 10):g}%" if limit.metric.scale == "share" else f"{limit.bound:,.15g}"
    side = "at least" if limit.is_floor else "at most"
    if limit.metric.name in ("flagged", "reviewed"):
        return f"{side} {bound} rows {limit.metric.name}"
    return f"{limit.metric.title} {side} {bound}"


@dataclass(frozen=True)
class Batch:
    """The outcomes in a round number of cases, as whole numbers that add up to it."""

    size: int
    found: int
    missed: int
    alarms: int
    clear: int

    @classmethod
    def of(cls, confusion: Confusion) -> "Batch":
        at = confusion.population
        tp, fp, positives = ((each / at.total).item() for each in (at.tp, at.fp, at.positives))
        size = 1000
        while size * positives < 9.5 and size < 10**9:
            size *= 10
        found, sought = round(size * tp), round(size * positives)
        alarms = min(round(size * fp), size - sought)
        return cls(size, found, sought - found, alarms, size - sought - alarms)

    @property
    def flagged(self) -> int:
        return self.found + self.alarms


def sections(choice: Choice) -> Iterator[Section]:
    yield provisos(choice)
    yield _outcomes(choice)
    yield Section("", (Sentence(answer, "answer", question) for question, answer in _answers(choice)), shown="full")


def provisos(choice: Choice) -> Section:
    """What a page has to say before its counts: whether they are cross-validated, and how a backtest went."""
    sentences = []
    if choice.fit:
        sentences.append(Sentence(OF_THE_SAVED_MODEL if choice.recipe.amount_columns else CROSS_VALIDATED))
    if choice.backtest:
        sentences.append(backtest.verdict(choice.backtest))
    return Section("", sentences, shown="full")


def _outcomes(choice: Choice) -> Section:
    batch, sought = Batch.of(choice.confusion), outcome(choice.curve)
    about = "an estimated" if choice.curve.followed else "about"
    flagged = f"{about} {batch.flagged:,}" if choice.confusion.flagged else "none"
    title = f"At the chosen cut-off, of every {batch.size:,} cases like these, {flagged} are flagged"
    if choice.prevalence is not None:
        title += f" (if {100 * choice.prevalence:g}% are positive)"
    parts = [
        ("found", batch.found, "found", f"flagged, and have {sought}"),
        ("alarm", batch.alarms, "false alarms", "flagged, but do not"),
        ("missed", batch.missed, "missed", f"not flagged, but have {sought}"),
        ("clear", batch.clear, "rightly left alone", "not flagged, and do not"),
    ]
    return Section(title, [Outcomes(parts)])


def _answers(choice: Choice) -> Iterator[tuple[str, str]]:
    questions = {
        "Why is this the optimal cut-off?" if choice.criterion else "Why this cut-off?": _reason(choice),
        "How sure is this?": _certainty(choice),
        "What does it cost?" if isinstance(choice.goal, Cost) else "What is it worth?": _money(choice),
        "Why not 0.5?": _against_habit(choice),
        "What if the amounts are off?": _other_amounts(choice),
        "What would a higher limit bring?": _more_room(choice),
    }
    for question, sentences in questions.items():
        if answer := " ".join(sentences):
            yield question, answer


def _reason(choice: Choice) -> Iterator[str]:
    if choice.criterion is None:
        yield "You gave this cut-off. Try others below to see what they would do."
        return
    yield from why_it_is_optimal(choice.criterion)
    yield from nearly_as_good(choice)


def nearly_as_good(choice: Choice) -> Iterator[str]:
    if (near := choice.nearly_as_good) and near.low < near.high:
        rounder = "" if near.roundest == choice.cutoff else f"; the roundest is {exactly(near.roundest)}"
        yield f"Any cut-off from {cutoff_range(choice, near)} does nearly as well in this file{rounder}."


def why_it_is_optimal(criterion: Criterion) -> Iterator[str]:
    """What the optimal cut-off does best, and among which cut-offs."""
    among = [f"with {' and '.join(map(limit_in_words, criterion.problem.limits))}"] if criterion.problem.limits else []
    if criterion.step is not None:
        among.append(f"in steps of {exactly(criterion.step)}")
    subject = f"Of the cut-offs {', '.join(among)}, this one" if among else "This cut-off"
    yield f"{subject} {_what_it_does_best(criterion.problem)}."
    if criterion.confidence:
        minimums = " and ".join(limit_in_words(each) for each in criterion.problem.limits if as_floor(each))
        yield f"On new data, it has {minimums} with {100 * criterion.confidence:g}% confidence."
    if criterion.smooth:
        yield "The cut-offs were compared on a smoothed curve, which evens out chance bumps in this file."


def _what_it_does_best(problem: Problem) -> str:
    goal = problem.goal
    if isinstance(goal, Payoff):
        parts = (f"a {OUTCOMES[name]} {_brings(goal, each)}" for name, each in goal.amounts.items())
        best = "lowest total cost" if isinstance(goal, Cost) else "highest total value"
        return f"has the {best}, given that {' and '.join(parts)}"
    if isinstance(goal, Crossing) and (problem.limits or goal != find_goal("balance")):
        return f"is nearest to where {goal.description}"
    explained = (words for name, (_, words) in _GOALS.items() if goal == find_goal(name))
    return next(explained, f"has {brief(goal.description, 120)}")


def _brings(goal: Payoff, each: float) -> str:
    return f"{'costs' if isinstance(goal, Cost) or each < 0 else 'earns'} {abs(each):,.15g}"


def _likely(interval: Interval) -> str:
    return f"likely {_rough(interval.low)} to {_rough(interval.high)}"


def _rough(share: float) -> str:
    return percent(share, 0 if 0.05 <= share <= 0.98 or share in (0, 1) else 1)


def _certainty(choice: Choice) -> Iterator[str]:
    intervals = choice.intervals
    at = choice.best_estimate.confusion
    if choice.cutoff is not None:
        yield (
            f"On new cases like these, expect to find about {_rough(at.sensitivity)} of those with "
            f"{outcome(choice.curve)} ({_likely(intervals['sensitivity'])})."
        )
    if at.precision is not None and "precision" in intervals:
        yield f"About {_rough(at.precision)} of the flags should be right ({_likely(intervals['precision'])})."
    if choice.cutoff is not None and choice.criterion and not choice.expected:
        yield "These figures may flatter the cut-off, as it was chosen on the same rows."
    if choice.interval and choice.cutoff is not None:
        yield f"With other rows like these, the optimal cut-off would probably be in the range {cutoff_range(choice)}."
    if test := choice.on_test:
        at = test.confusion
        yield (
            f"On separate test rows it found {amount(at.tp)} of {amount(at.positives)} "
            f"({percent(at.sensitivity)}), with {counted(at.fp, 'false alarm')}."
        )


def _money(choice: Choice) -> Iterator[str]:
    goal = choice.goal
    if not isinstance(goal, Payoff):
        return
    total, cases, size = goal.metric(choice.confusion), choice.confusion.total, Batch.of(choice.confusion).size
    these = choice.population or f"these {amount(cases)} cases"
    yield (f"A total {goal.name} of {amount(total)} on {these}, or {amount(total / cases * size)} for every {size:,}.")
    ends = choice.curve.tally.confusion([0, -1], choice.prevalence)
    nobody, everybody = goal.metric(ends).tolist()
    yield f"Flagging nobody comes to {amount(nobody)}, and flagging everybody to {amount(everybody)}."


def _more_or_fewer(change: int, noun: str = "") -> str:
    if noun:
        noun = f" {noun}" if abs(change) == 1 else f" {noun}s"
    return f"{abs(change):,} {'more' if change > 0 else 'fewer'}{noun}" if change else f"about as many{noun}"


def _against_habit(choice: Choice) -> Iterator[str]:
    habit = choice.habit
    if habit is None or choice.cutoff == habit.cutoff:
        return
    if choice.confusion.counts == habit.confusion.counts:
        yield "The usual 0.5 flags exactly the same rows in this file."
        return
    ours, theirs = Batch.of(choice.confusion), Batch.of(habit.confusion)
    yield (
        f"In {ours.size:,} cases the usual 0.5 finds {theirs.found:,} of the {theirs.found + theirs.missed:,}, with "
        f"{counted(theirs.alarms, 'false alarm')}. This choice finds {_more_or_fewer(ours.found - theirs.found)}, "
        f"with {_more_or_fewer(ours.alarms - theirs.alarms, 'false alarm')}."
    )
    if isinstance(goal := choice.goal, Payoff):
        totals = (amount(goal.metric(each.confusion)) for each in (habit, choice))
        yield f"On all these rows the {goal.name} at 0.5 is {', against '.join(totals)}."
    yield from filter(None, [limits_broken_at_one_half(choice)])


def limits_broken_at_one_half(choice: Choice) -> str:
    """A sentence on the limits that the usual cut-off does not meet, if there are any."""
    assert choice.habit is not None
    broken = [limit_in_words(each) for each in choice.limits if not each.holds(choice.habit.ties.confusion)[0]]
    return f"But 0.5 breaks the limit of {' and '.join(broken)}." if broken else ""


def _other_amounts(choice: Choice) -> Iterator[str]:
    if not choice.other_amounts:
        return
    found = {each.choice.cutoff for each in choice.other_amounts} | {choice.cutoff}
    if len(found) == 1:
        yield "Halving or doubling any one amount leaves the best cut-off where it is."
        return
    cutoffs = sorted(each for each in found if each is not None)
    reach = f"at {exactly(cutoffs[0])}"
    if len(cutoffs) > 1:
        reach = f"anywhere from {exactly(cutoffs[0])} to {exactly(cutoffs[-1])}"
    if None in found:
        reach += ", or makes it best to flag nobody"
    yield f"Halving or doubling any one amount puts the best cut-off {reach}."


def room_in_words(choice: Choice, other: Choice) -> str:
    raised = [each for each in other.limits if each not in choice.limits]
    return " and ".join(map(limit_in_words, raised)) or "no limit on the number flagged"


def _more_room(choice: Choice) -> Iterator[str]:
    goal = choice.goal
    others = [each.choice for each in choice.other_capacities if each.choice.cutoff != choice.cutoff]
    if choice.other_capacities and not others:
        yield "Nothing: the limit on the number flagged does not hold this choice back."
    for other in others:
        if isinstance(goal, Payoff):
            gain = abs(goal.metric(other.confusion) - goal.metric(choice.confusion))
            result = f"{'saves' if isinstance(goal, Cost) else 'earns'} {amount(gain)} more"
        else:
            result = f"finds {percent(other.confusion.sensitivity)} of the positives"
        yield f"With {room_in_words(choice, other)}, the rule {result}."
