"""Notes on an experiment, in which a random part of the rows was treated."""

from collections.abc import Sequence

from cutwise.core.text import amount, counted, listed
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


@note
def action_earns(action: float) -> str:
    return (
        f"Your amounts say that each action earns {amount(action)}. If an action costs money, make its amount negative."
    )


@note
def action_does_harm(outcome: str, value: float) -> str:
    change, worth = ("lowers", "earns") if value > 0 else ("raises", "costs")
    return (
        f"The action clearly {change} the share with {outcome}, and your amounts say that each such case {worth} "
        f"{amount(abs(value))}. If the action is meant to do that, reverse the sign of the outcome's amount."
    )


@note
def other_end_gains(advice: str) -> str:
    return f"Acting on the other end of the score would gain clearly more. {advice}"
