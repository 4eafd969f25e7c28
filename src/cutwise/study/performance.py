"""How a chosen cut-off does on other rows: a test set, or one segment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cutwise.choice import Choice
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError, UnattainableError
from cutwise.core.labels import meaning
from cutwise.core.metrics import Confusion
from cutwise.core.text import amount, percent
from cutwise.stats.auc import AucMethod, auc_interval
from cutwise.stats.interval import Interval
from cutwise.stats.rates import rate_intervals, successes_and_failures

FAR_WORSE = 0.1


@dataclass(frozen=True, eq=False)
class Performance:
    """With only one class there is no `auc`. `own` is the same goal's best on these rows, if there is one."""

    name: str
    curve: Curve
    confusion: Confusion
    intervals: dict[str, Interval]
    auc: Interval | None
    own: Choice | None

    @classmethod
    def of(cls, name: str, curve: Curve, choice: Choice, auc_method: AucMethod) -> "Performance":
        theirs, ours = curve.subject, choice.curve.subject
        if (theirs.operator, meaning(theirs.classes.positive)) != (
            ours.operator,
            meaning(ours.classes.positive),
        ):
            raise CutwiseError(
                f"The curve of {name} has another direction or positive label than the one that was chosen on. "
                "Make both with the same options."
            )
        both = curve.has_both_classes
        prevalence = choice.prevalence if both else None
        try:
            share = (curve.positives + curve.negatives) / choice.confusion.total
            own = choice.criterion.scaled(share).apply(curve) if both and choice.criterion else None
        except UnattainableError:
            own = None
        return cls(
            name,
            curve,
            curve.at(choice.cutoff, prevalence=prevalence),
            rate_intervals(curve, choice.cutoff, prevalence=prevalence),
            auc_interval(curve, auc_method) if both else None,
            own,
        )


def served_far_worse(segments: Sequence[Performance], choice: Choice) -> Iterator[str]:
    """Notes on the segments that are 10 points or more below the whole, and below it beyond doubt."""
    # Among many segments, some would fall below their 95% interval by chance alone.
    widened = [rate_intervals(each.curve, choice.cutoff, level=1 - 0.05 / len(segments)) for each in segments]
    for metric in ("sensitivity", "specificity"):
        whole, worse = getattr(choice.confusion, metric), []
        for each, intervals in zip(segments, widened, strict=True):
            own = intervals.get(metric)
            if own and own.value <= whole - FAR_WORSE and own.high < whole:
                yes, no = successes_and_failures(metric, each.confusion)
                worse.append(f"{each.name} ({amount(yes)} of {amount(yes + no)}, {percent(own.value)})")
        if worse:
            yield f"Served far worse than the overall {metric} of {percent(whole)}: {'; '.join(worse)}."
