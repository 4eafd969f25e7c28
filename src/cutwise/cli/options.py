"""The options that commands share, and their meaning as library arguments."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from cutwise.cli.lists import column_list, items, number_or_text, numbers, pairs, texts_by_name
from cutwise.core.errors import CutwiseError, unknown
from cutwise.core.goals import Cost, GoalLike, Payoff, Value
from cutwise.data.subjects import declines
from cutwise.study.recipe import Recipe
from cutwise.study.request import Request

_GROUPS = ["Columns", "Choosing", "Output", "The model", "Beyond one cut-off", "More detail", "The rows", "One figure"]
COLUMNS, CHOOSING, OUTPUT, MODELLING, BEYOND, DETAIL, ROWS, FIGURE, READING = (
    Group(name, sort_key=place) for place, name in enumerate([*_GROUPS, "Reading the file"])
)
"""The help shows them in this order, so that the common options come first."""

Names = list[str] | None
Column = Annotated[str | None, Parameter(group=COLUMNS)]
ColumnList = Annotated[Names, Parameter(group=COLUMNS)]
Direction = Annotated[bool, Parameter(group=COLUMNS, help="Flag scores at or below the cut-off, not at or above it.")]
Score = Annotated[Column, Parameter(help="The column of scores.")]
File = Annotated[
    str,
    Parameter(
        name="FILE", help="A table, - for standard input, a Delta Lake folder, or Parquet or Arrow files or folders."
    ),
]
Levels = Annotated[
    ColumnList, Parameter(help="For a score in words, their order from the lowest up, as in low,medium,high.")
]
Cluster = Annotated[
    Names,
    Parameter(
        group=ROWS,
        help="If a customer or patient has several rows, the column that identifies them. Give two columns as in "
        "centre,id, or none if the rows are independent. By default, cutwise looks for such a column.",
    ),
]
Codes = Annotated[
    Names,
    Parameter(
        group=ROWS,
        allow_leading_hyphen=True,
        help="Numbers that stand for a missing score, feature or amount, as in 999999999,-999.",
    ),
]
FollowUpTime = Annotated[
    Names,
    Parameter(
        group=ROWS,
        help="For an outcome that takes time: the column of how long each row was followed, or two columns of dates, "
        "as in joined,left. The label says whether the event happened.",
    ),
]
Horizon = Annotated[
    float | None, Parameter(group=ROWS, help="With --time, ask about the event by this time. For dates it is in days.")
]
RulePath = Annotated[Path, Parameter(name="RULE", help="A rule from --save.")]
Save = Annotated[Path | None, Parameter(group=OUTPUT, help="Write the rule to this JSON file, for apply and check.")]


def clustering(names: Names) -> list[str] | Literal[False] | None:
    """What --cluster means to the library."""
    return False if names and declines(names[0]) else names


@Parameter(name="*", group=READING)
@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a file, where its content leaves that open."""

    sheet: str | None = None
    """A workbook's sheet. By default, the one that has the columns."""
    sep: str | None = None
    """The separator, if it is not found by itself."""
    decimal: str | None = None
    """The decimal mark, where the numbers leave it open."""
    encoding: str | None = None
    """The encoding, if it is not found by itself."""


@Parameter(name="*", group=COLUMNS)
@dataclass(frozen=True, kw_only=True)
class Labelling:
    """The outcomes, and what each row stands for."""

    label: str | None = None
    """The column of true outcomes."""
    positive: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    """The outcome to look for, as in Poor. Not needed for 0/1, yes/no, true/false and the like."""
    counts: Annotated[str | None, Parameter(group=ROWS)] = None
    """A column that says how many rows each row stands for."""
    weights: Annotated[str | None, Parameter(group=ROWS)] = None
    """A column of sampling weights."""
    cluster: Cluster = None
    missing: Codes = None
    time: FollowUpTime = None
    horizon: Horizon = None

    @property
    def columns(self) -> list[str | None]:
        return [self.label, self.counts, self.weights, *(clustering(self.cluster) or ()), *items(self.time)[:2]]

    @property
    def options(self) -> dict[str, Any]:
        return {
            "positive": self.positive,
            "counts": self.counts,
            "weights": self.weights,
            "cluster": clustering(self.cluster),
            "missing": numbers("--missing", self.missing),
        } | ({"time": items(self.time), "horizon": self.horizon} if self.time or self.horizon is not None else {})


@Parameter(name="*", group=MODELLING)
@dataclass(frozen=True, kw_only=True)
class Modelling:
    """Which columns a model is fitted on, and how."""

    feature: Names = None
    """Use only these columns. By default, all are used except identifiers and dates."""
    ignore: Names = None
    """Columns to leave out, such as any that is known only after the outcome."""
    category: Names = None
    """A column to take as categories, whatever it looks like."""
    number: Names = None
    """A column to take as numbers, whatever it looks like."""
    reference: Names = None
    """The level that a category's others are compared with, as in plan=basic."""
    curved: bool = False
    """Fit a curve (a penalised spline) for each numeric column. That usually predicts better."""
    select: bool = False
    """Drop terms with a VIF over 5, and then those with a p-value over 0.05."""
    complete_cases: bool = False
    """Leave out the rows with a blank feature, as R and SPSS do."""
    added_value: Names = None
    """Test whether these columns, such as a new marker, add anything to the other features."""
    points: bool = False
    """Make a scorecard, whose whole points can be added up by hand."""
    max_points: int | None = None
    """The scorecard's highest total; 100 by default."""
    max_features: int | None = None
    """The most columns on the scorecard."""
    scale: Names = None
    """A lenders' scale for the scorecard, as in score=600,odds=50,double=20."""

    def options(self, columns: Sequence[str]) -> dict[str, Any]:
        references = texts_by_name("--reference", self.reference, fold=False)
        names = {"features": self.feature, "ignore": self.ignore, "categories": self.category, "numbers": self.number}
        names["added_value"] = self.added_value
        form = {"curved": self.curved, "select": self.select, "complete_cases": self.complete_cases}
        card = {"points": self.points, "max_points": self.max_points, "max_features": self.max_features}
        others = {"references": references, "scale": pairs("--scale", self.scale)}
        return {name: column_list(each, columns) for name, each in names.items()} | form | card | others


@Parameter(name="*", group=CHOOSING)
@dataclass(frozen=True, kw_only=True)
class Choosing:
    """How to choose the cut-off."""

    goal: str | None = None
    """What makes a cut-off optimal: balance (the default), youden, accuracy, f1, or any other goal or metric."""
    cost: str | None = None
    """Minimise the cost. With fp=1,fn=5, a false alarm costs 1 and a missed positive 5. An amount may be a column."""
    value: str | None = None
    """Maximise the value. With tp=174,fp=-60, a found positive earns 174 and a false alarm loses 60."""
    cutoff: Annotated[Names, Parameter(allow_leading_hyphen=True)] = None
    """Assess a cut-off of your own, as in 0.5. Two cut-offs, as in 0.2,0.6, make a grey zone."""
    at_least: Names = None
    """A minimum that the cut-off must meet, as in sensitivity=0.9."""
    at_most: Names = None
    """A maximum, as in flagged=300, flag_rate=0.15 or reviewed=500."""
    confidence: float | None = None
    """Guarantee the minimums on new data with this confidence, as in 0.95."""
    step: float | None = None
    """Choose a round cut-off: a multiple of this number, as in 0.05."""
    smooth: bool = False
    """Choose on a smoothed risk curve, which tends to do better on new data."""
    prevalence: float | None = None
    """Restate the figures for a population with this share of positives."""
    rule_out: Annotated[Names, Parameter(group=BEYOND)] = None
    """With --rule-in, choose two cut-offs and a grey zone. The minimum for ruling out, as in sensitivity=0.95."""
    rule_in: Annotated[Names, Parameter(group=BEYOND)] = None
    """The minimum for ruling in, as in specificity=0.95."""
    per: Annotated[str | None, Parameter(group=BEYOND)] = None
    """Give each segment of this column its own cut-off."""
    equal: Annotated[str | None, Parameter(group=BEYOND)] = None
    """With --per, make one figure equal across the segments: sensitivity, specificity or flag_rate."""
    treated: Annotated[str | None, Parameter(group=BEYOND)] = None
    """For an experiment, the column that says who got the action. It needs --value, as in outcome=10,action=-0.15."""

    def __post_init__(self) -> None:
        given = [f"--{name}" for name in ("goal", "cost", "value") if getattr(self, name) is not None]
        if len(given) > 1 or (self.goal and self.cutoff):
            raise CutwiseError(f"{' and '.join([*given, '--cutoff'][:2])} each decide the cut-off. Give only one.")

    @property
    def columns(self) -> list[str | None]:
        """Those that it needs besides the label and the score."""
        goal = self._goal()
        return [*(goal.columns if isinstance(goal, Payoff) else ()), self.per]

    @property
    def options(self) -> dict[str, Any]:
        """The arguments that it adds to those of `roc` or `fit`."""
        return {} if self.treated is None else {"treated": self.treated}

    @property
    def recipe(self) -> Recipe:
        cutoffs = [number_or_text(each) for each in items(self.cutoff)]
        return Recipe.of(
            self._goal(),
            at_least=pairs("--at-least", self.at_least),
            at_most=pairs("--at-most", self.at_most),
            confidence=self.confidence,
            step=self.step,
            smooth=self.smooth,
            prevalence=self.prevalence,
            cutoff=cutoffs[0] if len(cutoffs) == 1 else cutoffs or None,
            rule_out=pairs("--rule-out", self.rule_out),
            rule_in=pairs("--rule-in", self.rule_in),
            per=self.per,
            equal=self.equal,
        )

    def _goal(self) -> GoalLike | None:
        return payoff_of(self.cost, self.value) or self.goal


def payoff_of(cost: str | None, value: str | None) -> Payoff | None:
    """What --cost or --value says."""
    for flag, text, kind in (("--cost", cost, Cost), ("--value", value, Value)):
        if text is not None:
            amounts = texts_by_name(flag, [text])
            known = [each.name for each in fields(Payoff)]
            for outcome in amounts.keys() - known:
                raise unknown("outcome", outcome, known)
            return kind(**{outcome: number_or_text(each) for outcome, each in amounts.items()})
    return None


@Parameter(name="*", group=CHOOSING)
@dataclass(frozen=True, kw_only=True)
class SavedRules:
    """The rules to compare, and any amounts to judge them by."""

    rule: Names = None
    """A rule file. Give two or more, in place of --score. The others are compared with the first."""
    cost: str | None = None
    """With --rule, judge by these costs, as in fp=1,fn=5. By default, by the last rule's own."""
    value: str | None = None
    """With --rule, judge by these values, as in tp=174,fp=-60."""

    def __post_init__(self) -> None:
        if self.cost and self.value:
            raise CutwiseError("--cost and --value each say how to judge the rules. Give only one.")


AucMethod = Annotated[Literal["newcombe", "delong"], Parameter(group=DETAIL)]


@Parameter(name="*", group=DETAIL)
@dataclass(frozen=True, kw_only=True)
class Detail:
    """What to show beside the choice."""

    by: Names = None
    """Show the figures for each segment of these columns. a+b crosses two, and age:40:60 cuts one into bands."""
    test: str | None = None
    """Try the rule on this second file too, which plays no part in the choice."""
    period: str | None = None
    """Backtest: for each period in this column, choose on the earlier periods and judge on that period."""
    auc_method: AucMethod = "newcombe"
    """The AUC's interval. delong is the one that pROC gives."""
    partial_auc: str | None = None
    """The area over a range, as in specificity=0.8,1 or sensitivity=0.9,1."""
    band: bool = False
    """Give the ROC curve a confidence band, in reports and the JSON."""
    calibration: bool = False
    """For probabilities: the calibration, Brier score and net benefit."""

    def request(
        self, label: str, score: str | None, recipe: Recipe, options: dict[str, Any], names: Sequence[str]
    ) -> Request:
        return Request(
            label=label,
            score=score,
            recipe=recipe,
            options=options,
            by=tuple(column_list(self.by, names)),
            period=self.period,
            auc_method=self.auc_method,
            partial_auc=partial_range(self.partial_auc) if self.partial_auc else None,
            with_band=self.band,
            with_calibration=self.calibration,
        )


def partial_range(text: str) -> dict[str, tuple[float, float]]:
    over, _, ends = text.partition("=")
    if over not in ("specificity", "sensitivity") or ends.count(",") != 1:
        raise CutwiseError(f"--partial-auc takes a range such as specificity=0.8,1, not {text!r}.")
    low, high = numbers("--partial-auc", [ends])
    return {over: (low, high)}


@Parameter(name="*", group=OUTPUT)
@dataclass(frozen=True, kw_only=True)
class Output:
    """Where the results go."""

    report: Names = None
    """Write a page (.html), a workbook (.xlsx), a paper (.docx) or figures (.png, .tiff, .svg, .pdf)."""
    figure: Annotated[str | None, Parameter(group=FIGURE)] = None
    """In an image, draw only this figure, without a headline, as in roc."""
    size: Annotated[str | None, Parameter(group=FIGURE)] = None
    """That figure's width and height, as in 85x90mm, 9x9cm or 4x4in."""
    dpi: Annotated[int | None, Parameter(group=FIGURE)] = None
    """An image's resolution."""
    json: bool = False
    """Print JSON instead of text."""
    verbose: Annotated[bool, Parameter(name=["--verbose", "-v"])] = False
    """Print all the detail."""

    @property
    def reports(self) -> list[Path]:
        """A comma parts two of them only after an extension."""
        return [Path(each) for text in self.report or () for each in re.split(r"(?:(?<=\.\w{3})|(?<=\.\w{4})),", text)]
