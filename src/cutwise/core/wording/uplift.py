"""Notes on an experiment, in which a random part of the rows was treated."""

from collections.abc import Sequence

from cutwise.core.text import counted, listed
from cutwise.core.wording.note import note
from cutwise.core.wording.options import option


@note
def in_neither_group(rows: int) -> str:
    return f"The figures leave out {counted(rows, 'row')} in neither the treated group nor the control group."


@note
def outside_the_draw(rows: int) -> str:
    return (
        f"The figures leave out the {counted(rows, 'row')} that the earlier rule did not flag, because none of those "
        "rows was treated. What the action does to such rows has not been measured. To find out, treat a random "
        "part of them too."
    )


@note
def not_random(columns: Sequence[str], may_ignore: bool) -> str:
    advice = f" If a column was recorded after the action, name it in {option('ignore')}." if may_ignore else ""
    return (
        f"The treatment was not random: the treated rows differ from the controls in {listed(columns, 4)}. A "
        f"difference in their outcomes need not be the action's doing, so no effect can be promised.{advice}"
    )


@note
def no_gain_on_new_rows(condition: str, gain: str) -> str:
    return (
        f"The best rule for this file acts on {condition}, and gains {gain} there. Cross-validation shows that such "
        "a rule does not gain on new rows."
    )


@note
def amounts_only_price() -> str:
    return (
        "The amounts from columns measure the gain, but one cut-off decides every row. To weigh each row's effect by "
        f"its own amounts, fit a model with {option('treated')}, which may have the score as a feature."
    )
