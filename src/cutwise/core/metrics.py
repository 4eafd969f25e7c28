"""The confusion matrix and every figure that follows from it, each declared once."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np

from cutwise.core.errors import CutwiseError, unknown
from cutwise.core.text import UNDEFINED, Displayed, Grid, amount, percent

Number: TypeAlias = Any
"""A Python number or an array of them. Arrays of Fractions make the arithmetic exact."""

Formula: TypeAlias = Callable[["Confusion"], Number]
Better: TypeAlias = Literal["higher", "lower"] | None
Scale: TypeAlias = Literal["share", "index", "ratio", "count"]


@dataclass(frozen=True)
class Metric:
    """A function of the four counts."""

    name: str
    title: str
    meaning: str
    formula: Formula
    better: Better
    scale: Scale
    aliases: tuple[str, ...] = ()

    def __call__(self, confusion: "Confusion") -> Number:
        with np.errstate(all="ignore"):
            values = self.formula(confusion.population)
        if isinstance(confusion.tp, np.ndarray):
            return values
        value = float(values[0])
        if math.isnan(value):
            return None
        return int(value) if self.scale == "count" and value.is_integer() else value

    def __reduce__(self) -> tuple[Any, ...]:
        return find_metric, (self.name,)

    def show(self, value: float | None) -> str:
        return in_words(value, self.scale)


def in_words(value: float | None, scale: Scale) -> str:
    """A figure on one of the metrics' scales, as text."""
    if scale == "index":
        return UNDEFINED if value is None or math.isnan(value) else f"{value:z.3f}"
    return percent(value) if scale == "share" else amount(value)


METRICS: dict[str, Metric] = {}


def metric(title: str, better: Better, scale: Scale, *aliases: str) -> Callable[[Formula], Any]:
    """Declare a metric: it enters METRICS, and becomes a property of Confusion."""

    def declare(formula: Formula) -> property:
        name = formula.__name__
        METRICS[name] = Metric(name, title, formula.__doc__ or "", formula, better, scale, aliases)
        return property(METRICS[name], doc=formula.__doc__)

    return declare


def like(constant: float, counts: Number) -> Number:
    """A constant in the counts' arithmetic: among Fractions, 0.1 is exactly a tenth."""
    return Fraction(str(constant)) if counts.dtype == object else constant


def _root(values: Number) -> Number:
    if values.dtype != object:
        return np.sqrt(values)
    return np.array([Fraction(math.isqrt(int(each * 4**200)), 2**200) for each in values])


@dataclass(frozen=True, repr=False)
class Confusion(Displayed):
    """The four counts at one cut-off, or arrays of them at many.

    An undefined figure is None (NaN in an array). With `prevalence` set, the counts stay as observed and
    the figures are those of a population with that share of positives. With follow-up times the four counts are
    estimates, and `unfinished` has what to add to them for the real number of rows: of those flagged, and of all.

    >>> Confusion(tp=30, fp=10, fn=20, tn=40).precision
    0.75
    """

    tp: Number
    fp: Number
    fn: Number
    tn: Number
    prevalence: float | None = None
    unfinished: tuple[Number, Number] | None = field(default=None, kw_only=True, compare=False)

    def __post_init__(self) -> None:
        if self.prevalence is not None and not 0 < self.prevalence < 1:
            raise CutwiseError(f"The prevalence must lie between 0 and 1, as 0.02 does, not {self.prevalence}.")

    @metric("accuracy", "higher", "share", "acc")
    def accuracy(self) -> Number:
        """The share of all rows that are classed rightly."""
        return (self.tp + self.tn) / self.total

    @metric("sensitivity", "higher", "share", "recall", "tpr", "sens", "true_positive_rate", "hit_rate")
    def sensitivity(self) -> Number:
        """The share of the positives that are flagged."""
        return self.tp / self.positives

    @metric("specificity", "higher", "share", "tnr", "spec", "true_negative_rate", "selectivity")
    def specificity(self) -> Number:
        """The share of the negatives that are not flagged."""
        return self.tn / self.negatives

    @metric("false positive rate", "lower", "share", "false_positive_rate", "fallout")
    def fpr(self) -> Number:
        """The share of the negatives that are flagged: 1 - specificity."""
        return self.fp / self.negatives

    @metric("false negative rate", "lower", "share", "false_negative_rate", "miss_rate")
    def fnr(self) -> Number:
        """The share of the positives that are missed: 1 - sensitivity."""
        return self.fn / self.positives

    @metric("precision", "higher", "share", "ppv", "positive_predictive_value")
    def precision(self) -> Number:
        """The share of the flagged rows that are positive."""
        return self.tp / (self.tp + self.fp)

    @metric("NPV", "higher", "share", "negative_predictive_value")
    def npv(self) -> Number:
        """The share of the rows not flagged that are negative."""
        return self.tn / (self.tn + self.fn)

    @metric("F1", "higher", "index", "f1_score", "f_measure", "dice")
    def f1(self) -> Number:
        """The harmonic mean of precision and sensitivity."""
        return self.fbeta(1)

    @metric("balanced accuracy", "higher", "share")
    def balanced_accuracy(self) -> Number:
        """The mean of sensitivity and specificity."""
        return (self.sensitivity + self.specificity) / 2

    @metric("Youden's J", "higher", "index", "j", "youden_j", "informedness")
    def youden(self) -> Number:
        """Sensitivity + specificity - 1: the ROC curve's height above the diagonal."""
        return self.sensitivity - self.fpr

    @metric("geometric mean", "higher", "index", "g_mean")
    def gmean(self) -> Number:
        """The square root of sensitivity times specificity."""
        return _root(self.sensitivity * self.specificity)

    @metric("distance to the top left", "lower", "index", "closest_topleft", "top_left")
    def topleft(self) -> Number:
        """The distance from the ROC curve's point to the perfect corner."""
        return _root(self.fnr**2 + self.fpr**2)

    @metric("MCC", "higher", "index", "matthews", "phi")
    def mcc(self) -> Number:
        """Matthews' correlation between the flags and the labels."""
        excess = self.tp * self.tn - self.fp * self.fn
        by_label, by_flag = self.positives * self.negatives, (self.tp + self.fp) * (self.tn + self.fn)
        return np.sign(excess) * _root(excess / by_label * (excess / by_flag))

    @metric("kappa", "higher", "index", "cohen_kappa")
    def kappa(self) -> Number:
        """Cohen's agreement between the flags and the labels, beyond chance."""
        by_chance = (self.tp + self.fp) * self.negatives + (self.tn + self.fn) * self.positives
        return 2 * (self.tp * self.tn - self.fp * self.fn) / by_chance

    @metric("LR+", "higher", "ratio", "lr+", "plr", "positive_likelihood_ratio")
    def lr_positive(self) -> Number:
        """What a flag multiplies the odds of being positive by: sensitivity / (1 - specificity)."""
        return self.tp * self.negatives / (self.fp * self.positives)

    @metric("LR-", "lower", "ratio", "lr-", "nlr", "negative_likelihood_ratio")
    def lr_negative(self) -> Number:
        """What no flag multiplies the odds of being positive by: (1 - sensitivity) / specificity."""
        return self.fn * self.negatives / (self.tn * self.positives)

    @metric("diagnostic odds ratio", "higher", "ratio", "diagnostic_odds_ratio", "odds_ratio")
    def dor(self) -> Number:
        """The odds of a flag among positives over those among negatives."""
        return self.tp * self.tn / (self.fp * self.fn)

    @metric("lift", "higher", "ratio")
    def lift(self) -> Number:
        """How many times commoner positives are among flagged rows than among all."""
        return self.precision * self.total / self.positives

    @metric("rows flagged", None, "count")
    def flagged(self) -> Number:
        """The number of rows flagged."""
        return self.people[0] if self.unfinished else self.tp + self.fp

    @metric("share flagged", None, "share", "flagged_share")
    def flag_rate(self) -> Number:
        """The share of all rows that are flagged."""
        return self.flagged / self.people[1]

    def of_people(self, flagged: Number, total: Number) -> "Confusion":
        """The same estimated counts, for so many real rows that are `flagged` of a `total`."""
        return replace(self, unfinished=(flagged - (self.tp + self.fp), total - self.total))

    def less(self, fewer: "Confusion") -> "Confusion":
        """The confusion matrix that flags only those of this one's flagged rows which are not flagged in `fewer`."""
        tp, fp = self.tp - fewer.tp, self.fp - fewer.fp
        tp, fp = tp * (tp > 0), fp * (fp > 0)
        between = Confusion(tp, fp, fewer.positives - tp, fewer.negatives - fp, self.prevalence)
        (own, total), (other, _) = self.people, fewer.people
        return between.of_people(own - other, total) if self.unfinished else between

    @property
    def people(self) -> tuple[Number, Number]:
        """The number of real rows that are flagged, and that of all."""
        flagged, total = self.tp + self.fp, self.total
        return (flagged + self.unfinished[0], total + self.unfinished[1]) if self.unfinished else (flagged, total)

    def fbeta(self, beta: float) -> Number:
        """The F-score in which sensitivity counts `beta` times as much as precision."""
        return f_score(beta)(self)

    @property
    def positives(self) -> Number:
        return self.tp + self.fn

    @property
    def negatives(self) -> Number:
        return self.fp + self.tn

    @property
    def total(self) -> Number:
        return self.positives + self.negatives

    @property
    def counts(self) -> tuple[Number, Number, Number, Number]:
        return self.tp, self.fp, self.fn, self.tn

    @property
    def restated(self) -> "Confusion":
        """The counts in as many rows of the population that the figures are for."""
        if self.prevalence is None:
            return self
        return self.population if np.ndim(self.tp) else self.population[0]

    @property
    def population(self) -> "Confusion":
        """The counts as formulas take them: arrays that cannot overflow, rescaled to the prevalence."""
        ready = self.prevalence is None and all(
            isinstance(each, np.ndarray) and (each.dtype == np.float64 or each.dtype == object) for each in self.counts
        )
        return self if ready else self._rescaled

    @cached_property
    def _rescaled(self) -> "Confusion":
        arrays = [np.atleast_1d(each) for each in self.counts]
        tp, fp, fn, tn = (each if each.dtype == object else each.astype(np.float64) for each in arrays)
        if self.prevalence is None:
            return Confusion(tp, fp, fn, tn, unfinished=self.unfinished)
        share, total = like(self.prevalence, tp), tp + fp + fn + tn
        positive, negative = share * total / (tp + fn), (1 - share) * total / (fp + tn)
        return Confusion(tp * positive, fp * negative, fn * positive, tn * negative)

    def __getitem__(self, index: Any) -> "Confusion":
        tp, fp, fn, tn = (each[index] if np.ndim(each[index]) else each[index].item() for each in self.counts)
        unfinished = self.unfinished and (self.unfinished[0][index], self.unfinished[1][index])
        return Confusion(tp, fp, fn, tn, self.prevalence, unfinished=unfinished)

    def __getattr__(self, name: str) -> Number:
        if name in _ALIASES:
            return _ALIASES[name](self)
        raise AttributeError(f"A confusion matrix has no {name!r}. Its metrics are {', '.join(METRICS)}.")

    def exact(self) -> "Confusion":
        tp, fp, fn, tn = (np.array([Fraction(int(count)) for count in each]) for each in self.counts)
        return Confusion(tp, fp, fn, tn, self.prevalence)

    def to_dict(self) -> dict[str, Number]:
        """The four counts as observed, then every metric."""
        counts = dict(zip(COUNTS, self.counts, strict=True))
        return counts | {name: each(self) for name, each in METRICS.items()}

    def _display(self) -> tuple[str, Grid]:
        if np.ndim(self.tp):
            return f"Confusion matrices at {np.size(self.tp):,} cut-offs", Grid(list(COUNTS), [])
        figures = (METRICS[name] for name in ("accuracy", "sensitivity", "specificity", "precision"))
        caption = ", ".join(f"{each.title} {each.show(each(self))}" for each in figures)
        rows = [
            ["positive", amount(self.tp), amount(self.fn)],
            ["negative", amount(self.fp), amount(self.tn)],
        ]
        return caption, Grid(["", "flagged", "not flagged"], rows)


def f_score(beta: float) -> Metric:
    if not 0 < beta < math.inf:
        raise CutwiseError(f"An F-score's beta must be above 0, not {beta}.")

    def formula(at: Confusion) -> Number:
        weight = like(beta, at.tp) ** 2
        return (1 + weight) * at.tp / ((1 + weight) * at.tp + weight * at.fn + at.fp)

    meaning = f"The F-score in which sensitivity counts {beta:g} times as much as precision."
    return Metric(f"f{beta:g}", f"F{beta:g}", meaning, formula, "higher", "index")


COUNTS = {
    "tp": Metric("tp", "true positives", "Positives that are flagged.", lambda at: at.tp, "higher", "count"),
    "fp": Metric("fp", "false positives", "Negatives that are flagged.", lambda at: at.fp, "lower", "count"),
    "fn": Metric("fn", "false negatives", "Positives that are missed.", lambda at: at.fn, "lower", "count"),
    "tn": Metric("tn", "true negatives", "Negatives left alone.", lambda at: at.tn, "higher", "count"),
}
REVIEWS = {"reviewed": "flagged", "review_rate": "flag_rate"}
"""The limits on a grey zone, and the metric that each is once the reviewed rows are treated as flagged."""
MISSES = ("sensitivity", "fnr", "fn", "npv", "lr_negative")
"""The metrics that count missed positives. In a limit on these, a positive that goes to review is not missed."""
_OF_REVIEWS = {
    name: replace(METRICS[flags], name=name, title=METRICS[flags].title.replace("flagged", "reviewed"))
    for name, flags in REVIEWS.items()
}
_ALIASES = {alias: each for each in METRICS.values() for alias in each.aliases}


def find_metric(name: str, kind: str = "metric", others: tuple[str, ...] = ()) -> Metric:
    """The metric with this name or alias. "f2" or "f0.5" is the F-score with that beta."""
    spelt = str(name).strip().casefold().replace(" ", "_")
    known = METRICS | COUNTS | _OF_REVIEWS | _ALIASES
    if found := known.get(spelt) or known.get(spelt.replace("-", "_")):
        return found
    if spelt[:1] == "f" and spelt[1:].replace(".", "", 1).isdecimal():
        return f_score(float(spelt[1:]))
    raise unknown(kind, name, [*others, *METRICS, *COUNTS, "recall", "ppv"])
