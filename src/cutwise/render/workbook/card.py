"""The sheet on which a scorecard is live. The rule's own scorer and policy write its formulas, through a back end."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from operator import add, mul, sub
from typing import Any

from xlsxwriter.utility import xl_rowcol_to_cell

from cutwise.render.workbook import styles
from cutwise.render.workbook.sheets import Book, Formula, Sheet
from cutwise.rule.format import RuleFile
from cutwise.rule.policies import FLAG, REVIEW
from cutwise.scoring.backend import Lookup
from cutwise.scoring.effects import Category
from cutwise.scoring.record import InRecord
from cutwise.scoring.scorers import Card

DECISIONS = {FLAG: "flagged", REVIEW: "review", 0.0: "not flagged"}


def _operation(sign: str, operate: Callable[[float, float], float], *, is_reversed: bool = False) -> Any:
    def operation(own: "Term", other: "Term | float") -> "Term":
        first, second = (Term.of(other), own) if is_reversed else (own, Term.of(other))
        return Term(f"({first.text}{sign}{second.text})", operate(first.value, second.value))

    return operation


@dataclass(frozen=True)
class Term:
    """A part of a formula, with its value for the row that the sheet opens with. Null is the error #N/A."""

    text: str
    value: float

    @classmethod
    def of(cls, term: "Term | float") -> "Term":
        return term if isinstance(term, Term) else cls(f"({float(term)!r})".upper(), float(term))

    __add__, __radd__ = _operation("+", add), _operation("+", add, is_reversed=True)
    __sub__, __rsub__ = _operation("-", sub), _operation("-", sub, is_reversed=True)
    __mul__, __rmul__ = _operation("*", mul), _operation("*", mul, is_reversed=True)


@dataclass(eq=False)
class InSheet:
    """The back end for one row, whose values are typed into `cells`. Tables and working values go on another sheet."""

    cells: dict[str, str]
    example: InRecord
    workings: Sheet
    levels: dict[str, str] = field(default_factory=dict)
    """For each category, the range that lists its levels."""

    def number(self, column: str, *, lenient: bool) -> Term:
        cell = self.cells[column]
        return Term(f"IF(ISNUMBER({cell}),{cell},NA())", self.example.number(column, lenient=lenient))

    def look_up(self, table: Lookup) -> Term:
        first, sheet = self.workings.row, self.workings
        for level, number in table.levels.items():
            sheet.line([table.column, level, number], [styles.TEXT, styles.TEXT, styles.NUMBER])
        levels, numbers = (sheet.range(first, column, max(len(table.levels), 1))[1:] for column in (1, 2))
        self.levels[table.column], typed = levels, f'LOWER(TRIM({self.cells[table.column]}&""))'
        matches = f"(LOWER({levels})={typed})"
        blank, other = (Term.of(each or 0).text for each in (*table.effects_of([None]), table.other))
        text = f'IF({typed}="",{blank},IF(SUMPRODUCT({matches}*1)>0,SUMPRODUCT({matches}*{numbers}),{other}))'
        return Term(text, self.example.look_up(table))

    def warning(self, column: str) -> Formula:
        """What to show beside a column's cell if the card does not know the value in it."""
        cell = self.cells[column]
        is_known, text = f"ISNUMBER({cell})", "Not a number, so it counts as a blank"
        if column in self.levels:
            is_known = f'SUMPRODUCT((LOWER({self.levels[column]})=LOWER(TRIM({cell}&"")))*1)>0'
            text = "Not on the card, so it counts as any other"
        return Formula(f'IF(OR(TRIM({cell}&"")="",{is_known}),"","{text}")', "")

    def kept(self, values: Term) -> Term:
        cell = self.workings.range(self.workings.row, 2)[1:]
        self.workings.line(["working value", "", Formula(values.text, values.value)], [styles.ASIDE, {}, styles.NUMBER])
        return Term(cell, values.value)

    def clip(self, values: Term, low: float, high: float) -> Term:
        text = f"MIN(MAX({values.text},{Term.of(low).text}),{Term.of(high).text})"
        return Term(text, self.example.clip(values.value, low, high))

    def divide(self, values: Term | float, divisors: Term) -> Term:
        values = Term.of(values)
        return Term(f"({values.text}/{divisors.text})", self.example.divide(values.value, divisors.value))

    def fill(self, values: Term, number: float) -> Term:
        return Term(f"IFERROR({values.text},{Term.of(number).text})", self.example.fill(values.value, number))

    def total(self, start: float, terms: Iterable[Term]) -> Term:
        return sum(terms, Term.of(start))

    def logistic(self, log_odds: Term) -> Term:
        return Term(f"(1/(1+EXP(-{log_odds.text})))", self.example.logistic(log_odds.value))

    def reaches(self, values: Term, threshold: float, *, from_below: bool = True, stored_in: str = "") -> Term:
        bound = Term.of(min(max(threshold, -1e307), 1e307))
        value = self.example.reaches(values.value, threshold, from_below=from_below)
        return Term(f"IF({values.text}{'>=' if from_below else '<='}{bound.text},1,0)", value)


def write_card(book: Book, front: Sheet, rule: RuleFile) -> None:
    """Fill a sheet with a cell for each column that the rule reads, and with the points, the risk and the decision."""
    card, workings = rule.scorer, book.sheet("Card workings")
    assert isinstance(card, Card)
    workings.begin("What the sheet 'Try the card' looks up", [30, 30, 14])
    front.begin("Try the card", [34, 28, 12, 44])
    front.paragraph("Type one row's values into the blue cells. An empty cell counts as a blank.", styles.ASIDE)
    front.header(["Column", "Value", "Points"])
    features = list({each.column: each for each in (*card.features, *rule.features)}.values())
    example = {each.column: _typical(rule, each) for each in features}
    places = {each.column: front.row + place for place, each in enumerate(features)}
    rows = InSheet({name: front.range(row, 1)[1:] for name, row in places.items()}, InRecord(example), workings)
    points = {each.column: each.on(rows) for each in card.features}
    for each in (each for each in rule.policy.features if isinstance(each, Category)):
        each.on(rows)  # This lists its levels.
    looks = [styles.TEXT | styles.RULED, styles.INPUT, styles.NUMBER | styles.RULED]
    for name, value in example.items():
        own = Formula(points[name].text, points[name].value) if name in points else ""
        front.line([name, "" if value is None else value, own, rows.warning(name)], [*looks, styles.BOLD])
    cells = (Term(xl_rowcol_to_cell(places[name], 2), each.value) for name, each in points.items())
    summed, total_cell = rows.total(card.base, cells), front.range(front.row, 2)[1:]
    total = Term(total_cell, summed.value)
    risk, flags = rows.logistic(card.log_odds(total)), rows.kept(rule.policy.flags(card, rows, total))
    decision = 'IF({0}=1,"{1}",IF({0}>0,"{2}","{3}"))'.format(flags.text, *DECISIONS.values())
    results = {
        f"Total, from a start of {card.base:,.0f}" if card.base else "Total": (Formula(summed.text, summed.value), {}),
        f"Risk of {rule.labels.outcome}": (Formula(risk.text, risk.value), styles.SHARE),
        "Decision": (Formula(decision, DECISIONS[flags.value]), {}),
    }
    for title, (formula, look) in results.items():
        front.line([title, "", formula], [styles.TEXT | styles.BOLD, {}, styles.NUMBER | look | styles.BOLD])
    front.paragraph(rule.sentence, styles.ASIDE)
    for name, levels in rows.levels.items():
        front.raw.data_validation(
            places[name], 1, places[name], 1, {"validate": "list", "source": f"={levels}", "show_error": False}
        )


def _typical(rule: RuleFile, feature: Any) -> float | str | None:
    if isinstance(feature, Category):
        return next(iter(feature.levels), None)
    profile = rule.profiles.get(feature.column)
    return profile.typical if profile else None
