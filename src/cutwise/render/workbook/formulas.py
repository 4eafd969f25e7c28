"""The counts and figures as spreadsheet formulas. Their cached values are the library's own."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.goals import Payoff
from cutwise.core.metrics import COUNTS, METRICS, Confusion
from cutwise.core.text import UNDEFINED
from cutwise.render.workbook.sheets import Formula

FIGURES = {
    "accuracy": "({tp}+{tn})/({tp}+{fp}+{fn}+{tn})",
    "sensitivity": "{tp}/({tp}+{fn})",
    "specificity": "{tn}/({tn}+{fp})",
    "fpr": "{fp}/({fp}+{tn})",
    "precision": "{tp}/({tp}+{fp})",
    "npv": "{tn}/({tn}+{fn})",
    "f1": "2*{tp}/(2*{tp}+{fp}+{fn})",
    "flag_rate": "({tp}+{fp})/({tp}+{fp}+{fn}+{tn})",
}
NAMED_COUNTS = {outcome: outcome.upper() for outcome in COUNTS}
_WITHIN_A_CLASS = ("sensitivity", "specificity", "fpr")
_EMPTY_WHEN = {"precision": "{tp}+{fp}=0", "npv": "{tn}+{fn}=0"}
_FACTORS = {"tp": "Positive_factor", "fn": "Positive_factor", "fp": "Negative_factor", "tn": "Negative_factor"}


def too_close(scores: Floats, cutoffs: Floats) -> bool:
    """Whether a spreadsheet would take a score for another, for a cut-off, or for a decimal of up to 8 digits."""
    typed = [float(f"{score:.8g}") for score in scores.tolist()]
    values = np.unique(np.concatenate([scores, cutoffs, typed]))
    return bool((values[:-1] > values[1:] - 2e-14 * np.abs(values[1:])).any())


@dataclass(frozen=True)
class Formulas:
    """`cells` says where the four counts are. `magnified` is for scores that are `too_close`."""

    operator: str
    payoff: Payoff
    magnified: bool

    def flags(self, scores: str, cutoff: str) -> str:
        """Not SUMIF, whose criterion would pass the cut-off through text, and so round it."""
        if not self.magnified:
            return f"({scores}{self.operator}{cutoff})"
        # Spreadsheets compare 15 digits. Near the cut-off these subtractions are exact, and shed the first three.
        return f"({scores}-0.999*{cutoff}{self.operator}{cutoff}-0.999*{cutoff})"

    def counts(self, cutoff: str, cells: Mapping[str, str], at: Confusion) -> dict[str, Formula]:
        flags = self.flags("Scores", cutoff)
        return {
            "tp": Formula(f"IF(ISNUMBER({cutoff}),SUMPRODUCT({flags}*Positives),0)", at.tp),
            "fp": Formula(f"IF(ISNUMBER({cutoff}),SUMPRODUCT({flags}*Negatives),0)", at.fp),
            "fn": Formula(f"SUM(Positives)-{cells['tp']}", at.fn),
            "tn": Formula(f"SUM(Negatives)-{cells['fp']}", at.tn),
        }

    def figure(self, name: str, cells: Mapping[str, str], at: Confusion) -> Formula:
        text = FIGURES[name].format_map(cells if name in _WITHIN_A_CLASS else _in_population(cells, at))
        if name in _EMPTY_WHEN:
            text = f'IF({_EMPTY_WHEN[name].format_map(cells)},"{UNDEFINED}",{text})'
        return Formula(text, METRICS[name](at))

    def amount_name(self, outcome: str) -> str:
        return f"{self.payoff.name.title()}_{outcome.upper()}"

    def total(self, cells: Mapping[str, str], at: Confusion) -> Formula:
        terms = (f"{cell}*{self.amount_name(outcome)}" for outcome, cell in _in_population(cells, at).items())
        return Formula("+".join(terms), self.payoff.metric(at))


def _in_population(cells: Mapping[str, str], at: Confusion) -> Mapping[str, str]:
    if at.prevalence is None:
        return cells
    return {outcome: f"{cell}*{_FACTORS[outcome]}" for outcome, cell in cells.items()}
