"""The questions that whoever decides will ask, answered without statistics."""

from collections.abc import Iterator
from dataclasses import dataclass

from cutwise.choice import Choice, Criterion
from cutwise.core.goals import Cost, Crossing, Limit, Payoff
from cutwise.core.metrics import Confusion
from cutwise.core.text import amount, counted, exactly, percent
from cutwise.render.words import brief, cutoff_range, outcome
from cutwise.stats.floors import as_floor
from cutwise.stats.interval import Interval
from cutwise.study import Study

OUTCOMES = {"tp": "case found", "fp": "false alarm", "fn": "case missed", "tn": "case rightly left alone"}

_GOALS = {
    "balance": (
        "Balance",
        "It treats both groups alike: it finds about the same share of the cases sought as it leaves alone of "
        "the others.",
    ),
    "youden": (
        "Best separation (Youden)",
        "It best separates the two groups: the share found of the cases sought, less the share of the others "
        "that raise a false alarm, is as large as it can be.",
    ),
    "f1": ("Best F1", "It best combines finding the cases sought with being right when it flags one (F1)."),
    "accuracy": ("Fewest errors", "It makes the fewest errors, counting a miss and a false alarm alike."),
}


def named_choices(study: Study) -> dict[str, Choice]:
    """The chosen cut-off, then those of the common goals and the habit, by their titles."""
    named = {"Chosen": study.choice} | {_GOALS[name][0]: each for name, each in study.alternatives.items()}
    return named | ({"The usual 0.5": study.habit} if study.habit else {})


def limit_in_words(limit: Limit) -> str:
    bound = f"{round(100 * limit.bound, 10):g}%" if limit.metric.scale == "share" else f"{limit.bound:,.15g}"
    side = "at least" if limit.is_floor else "at most"
    if limit.metric.name == "flagged":
        return f"{side} {bound} flagged"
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


def answers(study: Study) -> Iterator[tuple[str, str]]:
    questions = {
        "Why this cut-off?": _reason(study.choice),
        "How sure is this?": _certainty(study),
        "What does it cost?" if isinstance(study.choice.goal, Cost) else "What is it worth?": _money(study),
        "Why not 0.5?": _against_habit(study),
        "What if the amounts are off?": _other_amounts(study),
        "What would more room bring?": _more_room(study),
    }
    for question, sentences in questions.items():
        if answer := " ".join(sentences):
            yield question, answer


def _reason(choice: Choice) -> Iterator[str]:
    if choice.criterion is None:
        yield "It was given, not chosen from these rows. Try others below to see what they would do."
        return
    yield from _criterion(choice.criterion)
    if (near := choice.nearly_as_good) and near.low < near.high:
        rounder = f"; the roundest is {exactly(near.roundest)}" * (near.roundest != choice.cutoff)
        yield f"Any cut-off from {exactly(near.low)} to {exactly(near.high)} does nearly as well here{rounder}."


def _criterion(criterion: Criterion) -> Iterator[str]:
    goal, limits = criterion.problem.goal, criterion.problem.limits
    if limits:
        yield f"Only cut-offs with {' and '.join(map(limit_in_words, limits))} in these rows were allowed."
    if isinstance(goal, Payoff):
        parts = (f"a {OUTCOMES[name]} {_brings(goal, each)}" for name, each in goal.amounts.items())
        best = "has the lowest cost" if goal.name == "cost" else "pays best"
        yield f"This one {best}, given that {' and '.join(parts)}."
    elif goal.name in _GOALS and not limits:
        yield _GOALS[goal.name][1]
    else:
        verb = "is nearest to where" if isinstance(goal, Crossing) else "has"
        yield f"This one {verb} {brief(goal.description, 120)}."
    if criterion.step is not None:
        yield f"Only multiples of {exactly(criterion.step)} were considered."
    if criterion.smooth:
        yield "The goal was judged on a smoothed curve, so as not to chase chance bumps in these rows."


def _brings(goal: Payoff, each: float) -> str:
    return f"{'costs' if goal.name == 'cost' or each < 0 else 'earns'} {abs(each):,.15g}"


def _likely(interval: Interval) -> str:
    return f"likely {_rough(interval.low)} to {_rough(interval.high)}"


def _rough(share: float) -> str:
    return percent(share, 0 if 0.05 <= share <= 0.98 or share in (0, 1) else 1)


def _certainty(study: Study) -> Iterator[str]:
    choice, intervals = study.choice, study.intervals
    at = choice.expected or choice.confusion
    if choice.cutoff is not None:
        yield (
            f"On new cases like these, expect to find about {_rough(at.sensitivity)} of those with "
            f"{outcome(study.curve)} ({_likely(intervals['sensitivity'])})."
        )
    if at.precision is not None and "precision" in intervals:
        yield f"About {_rough(at.precision)} of the flags should be right ({_likely(intervals['precision'])})."
    if choice.cutoff is not None and choice.criterion and not choice.expected:
        yield "That may flatter, as the cut-off was chosen on the same rows."
    if choice.criterion and (confidence := choice.criterion.confidence):
        floors = " and ".join(limit_in_words(each) for each in choice.limits if as_floor(each))
        yield f"There is {100 * confidence:g}% confidence of {floors} beyond these rows."
    if choice.interval and choice.cutoff is not None:
        yield f"The truly best cut-off is likely in the range {cutoff_range(choice.interval)}."
    if test := study.on_test:
        at = test.confusion
        yield (
            f"On separate test rows it found {amount(at.tp)} of {amount(at.positives)} "
            f"({percent(at.sensitivity)}), with {counted(at.fp, 'false alarm')}."
        )


def _money(study: Study) -> Iterator[str]:
    choice, goal = study.choice, study.choice.goal
    if not isinstance(goal, Payoff):
        return
    total, cases, size = goal.metric(choice.confusion), choice.confusion.total, Batch.of(choice.confusion).size
    yield (
        f"A total {goal.name} of {amount(total)} on these {amount(cases)} cases, or {amount(total / cases * size)} "
        f"for every {size:,}."
    )
    ends = study.curve.tally.confusion([0, -1], choice.prevalence)
    nobody, everybody = goal.metric(ends).tolist()
    yield f"Flagging nobody comes to {amount(nobody)}, and flagging everybody to {amount(everybody)}."


def _more_or_fewer(change: int, noun: str = "") -> str:
    noun = noun and f" {noun}{'s' * (abs(change) != 1)}"
    return f"{abs(change):,} {'more' if change > 0 else 'fewer'}{noun}" if change else f"about as many{noun}"


def _against_habit(study: Study) -> Iterator[str]:
    choice, habit = study.choice, study.habit
    if habit is None or choice.cutoff == habit.cutoff:
        return
    if choice.confusion.counts == habit.confusion.counts:
        yield "The usual 0.5 flags exactly the same rows here."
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
    if broken := [each for each in choice.limits if not each.holds(habit.ties.confusion)[0]]:
        yield f"The limit of {' and '.join(map(limit_in_words, broken))} rules 0.5 out."


def _other_amounts(study: Study) -> Iterator[str]:
    if not study.other_amounts:
        return
    found = {each.choice.cutoff for each in study.other_amounts} | {study.choice.cutoff}
    if len(found) == 1:
        yield "Halving or doubling any one amount leaves the best cut-off where it is."
        return
    cutoffs = sorted(each for each in found if each is not None)
    reach = f"from {exactly(cutoffs[0])} to {exactly(cutoffs[-1])}" if len(cutoffs) > 1 else f"at {exactly(cutoffs[0])}"
    nobody = ", or makes it best to flag nobody" * (None in found)
    yield f"Halving or doubling any one amount puts the best cut-off {'anywhere ' * (len(cutoffs) > 1)}{reach}{nobody}."


def room_in_words(study: Study, other: Choice) -> str:
    raised = [each for each in other.limits if each not in study.choice.limits]
    return " and ".join(map(limit_in_words, raised)) or "no limit on the number flagged"


def _more_room(study: Study) -> Iterator[str]:
    choice, goal = study.choice, study.choice.goal
    others = [each.choice for each in study.other_capacities if each.choice.cutoff != choice.cutoff]
    if study.other_capacities and not others:
        yield "Nothing: the limit on the number flagged does not hold this choice back."
    for other in others:
        if isinstance(goal, Payoff):
            gain = abs(goal.metric(other.confusion) - goal.metric(choice.confusion))
            result = f"{'saves' if goal.name == 'cost' else 'earns'} {amount(gain)} more"
        else:
            result = f"finds {percent(other.confusion.sensitivity)} of the cases sought"
        yield f"With {room_in_words(study, other)}, it {result}."
