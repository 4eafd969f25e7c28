"""The reasons for each row of a lazy frame, as its engine's expressions."""

import narwhals as nw

from cutwise.data.engine.rows import category
from cutwise.rule.engine.backend import InEngine
from cutwise.rule.reasons import BLANK, SLIGHT, Reasons
from cutwise.scoring.effects import Category, Effect


def reasons_in(rows: InEngine, reasons: Reasons) -> dict[str, nw.Expr]:
    """Each reason is the largest of the contributions that the reasons before it have left."""
    left, found = list(map(rows.kept, reasons.contributions(rows))), {}
    texts = [rows.kept(_text(rows, reasons, each)) for each in reasons.rule.scorer.features]
    for name in reasons.names:
        top = rows.kept(nw.max_horizontal(*left, nw.lit(SLIGHT)))
        which = rows.kept(nw.coalesce(*(nw.when(each == top).then(nw.lit(place)) for place, each in enumerate(left))))
        found[name] = nw.coalesce(*(nw.when(which == place).then(each) for place, each in enumerate(texts)))
        left = [rows.kept(nw.when(which == place).then(0.0).otherwise(each)) for place, each in enumerate(left)]
    return found


def _text(rows: InEngine, reasons: Reasons, feature: Effect) -> nw.Expr:
    if isinstance(feature, Category):
        written = category(rows.frame, feature.column).cast(nw.String).str.strip_chars()
        value: nw.Expr = nw.when(feature.gaps().on(rows) != Category.BLANK).then(written)
    else:
        value = rows.number(feature.column, lenient=True).cast(nw.String).str.replace_all(r"\.0$", "")
    before, after = map(nw.lit, reasons.around(feature))
    return nw.concat_str(before, value.fill_null(BLANK), after)
