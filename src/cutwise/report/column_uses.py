"""How a curve or a model uses each column, and what to ask the user about the columns."""

from dataclasses import dataclass

from cutwise.core.curve import Curve
from cutwise.core.text import counted
from cutwise.core.wording.choosing import about
from cutwise.core.wording.note import Note
from cutwise.report.closing import ABOUT_COEFFICIENTS, SHOWN_AS_A_TABLE
from cutwise.report.words import capitalised


@dataclass(frozen=True)
class Use:
    """A column's `kind`, such as "number", the `evidence` in words, and any `auc` that it has by itself."""

    kind: str
    evidence: str
    auc: float | None


def column_uses(curve: Curve) -> dict[str, Use]:
    """The use of each column that a model considered. A score's curve has none."""
    strengths, uses = getattr(curve, "strengths", {}), {}
    for each in getattr(curve, "columns", ()):
        facts = [capitalised(each.reason)] if each.reason else []
        facts += [counted(each.blanks, "blank")] if each.blanks else []
        uses[each.name] = Use(each.kind, " ".join(f"{fact.rstrip('.')}." for fact in facts), strengths.get(each.name))
    return uses


def questions_about(curve: Curve) -> list[Note]:
    """The notes on the rows and columns. One that doubts some features lists them in its field "features"."""
    taken = getattr(curve, "columns", ())
    unreadable = [about(each.name, each.reason) for each in taken if each.reason and each.reason.code == "unreadable"]
    notes = [note for note in curve.notes if note.code not in (*SHOWN_AS_A_TABLE, *ABOUT_COEFFICIENTS)]
    return [*unreadable, *notes]
