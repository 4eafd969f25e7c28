"""Why a model gives a row its score: the columns that raise the row's risk most above a typical row's.

In the typical row, each number is at its median and each category has its mean effect. A column's contribution is what
it adds to the row's log odds, less what it adds to the typical row's. The contributions therefore add up to the
difference between the two rows' log odds. A scorecard's contributions are in points, and add up likewise. For a model
of an action's effect, a contribution is how much of the effect is lost if that one column becomes typical.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from cutwise.core.arrays import Bools, Floats, Ints
from cutwise.core.errors import CutwiseError
from cutwise.core.labels import plain
from cutwise.core.segments import positions_by_segment
from cutwise.core.tally import BLOCK
from cutwise.core.text import exactly
from cutwise.core.wording.options import option
from cutwise.rule.format import RuleFile
from cutwise.scoring.backend import Backend, InMemory, Values
from cutwise.scoring.effects import Category, Effect
from cutwise.scoring.record import InRecord
from cutwise.scoring.scorers import UpliftModel

MOST_REASONS = 20
SLIGHT = 1e-9
BLANK = "blank"


@dataclass(frozen=True)
class Reasons:
    """The first `count` reasons for each row that a rule's model scores."""

    rule: RuleFile
    count: int

    def __post_init__(self) -> None:
        if not (isinstance(self.count, Integral) and 1 <= self.count <= MOST_REASONS):
            raise CutwiseError(
                f"{option('reasons')} is a number from 1 to {MOST_REASONS}, such as 3, not {self.count!r}."
            )
        if not self.rule.scorer.adds_scores:
            raise CutwiseError(
                f"This rule only reads a score, so it has no {option('reasons')}. A rule from fit has them."
            )
        if any(self.rule.profiles.get(name) is None for name in self.rule.scorer.inputs):
            raise CutwiseError("This rule is too old to say what a typical row is, so it has no reasons. Fit it again.")

    @property
    def names(self) -> list[str]:
        return [f"reason_{number}" for number in range(1, self.count + 1)]

    def _typical_effect(self, effect: Effect, *, if_treated: bool = False) -> float:
        profile = self.rule.profiles[effect.column]
        if isinstance(effect, Category):
            return (profile.effect_if_treated if if_treated else profile.effect) or 0
        return float(effect.on(InRecord({effect.column: profile.typical})))

    def contributions(self, rows: Backend) -> list[Values]:
        """For each of the model's features, how far it moves each row toward being flagged."""
        scorer = self.rule.scorer
        sign = 1.0 if scorer.operator == ">=" else -1.0
        if not isinstance(scorer, UpliftModel):
            return [(each.on(rows) - self._typical_effect(each)) * sign for each in scorer.features]

        def losses(if_treated: bool) -> Iterator[Values]:
            model = scorer.treated if if_treated else scorer.untreated
            log_odds = rows.kept(model.measure(rows))
            for each in model.features:
                typical = log_odds - each.on(rows) + self._typical_effect(each, if_treated=if_treated)
                yield rows.logistic(log_odds) - rows.logistic(typical)

        return [(treated - untreated) * sign for treated, untreated in zip(losses(True), losses(False), strict=True)]

    def around(self, feature: Effect) -> tuple[str, str]:
        """The words before and after a row's own value. A name that a spreadsheet would run as a formula is quoted."""
        name = f"'{feature.column}'" if feature.column.lstrip()[:1] in "=+-@" else feature.column
        typical = None if isinstance(feature, Category) else self.rule.profiles[feature.column].typical
        return f"{name} is ", "" if typical is None else f" (typical: {exactly(typical)})"

    def of_rows(self, rows: InMemory, is_scored: Bools) -> dict[str, Any]:
        """A Polars column for each reason. A row has as many reasons as it has columns that raise its risk."""
        import polars as pl

        features, ranked = self.rule.scorer.features, _largest(self.contributions(rows), self.count)
        ranked[:, ~is_scored] = len(features)
        texts, places = [pl.Series([None], dtype=pl.String)], np.zeros(ranked.size, np.uint32)
        for feature, at in zip(features, positions_by_segment(ranked.ravel(), len(features) + 1), strict=False):
            values, codes = _values(feature, rows, at % max(len(is_scored), 1))
            places[at] = sum(map(len, texts)) + codes
            before, after = self.around(feature)
            texts.append(before + values.fill_null(BLANK) + after)
        every_text = pl.concat(texts, rechunk=True)
        return {
            name: every_text.gather(own) for name, own in zip(self.names, places.reshape(ranked.shape), strict=True)
        }


def _largest(contributions: Sequence[Floats], count: int) -> Ints:
    """For each row, the places of its largest contributions above 0, with their number where there are too few.

    Positive floats sort as their bits do, so each place travels in the last bits of its contribution.
    """
    bits, none = len(contributions).bit_length(), len(contributions)
    largest = np.full((count, len(contributions[0])), np.float64(SLIGHT).view(np.int64) >> bits << bits)
    for block in (slice(start, start + BLOCK) for start in range(0, largest.shape[1], BLOCK)):
        for place, each in enumerate(contributions):
            keys = each[block].view(np.int64) >> bits << bits | none - place
            for own in largest[:, block]:
                keys, own[:] = np.minimum(own, keys), np.maximum(own, keys)
    return np.asarray(none - (largest & (1 << bits) - 1))


def _values(feature: Effect, rows: InMemory, places: Ints) -> tuple[Any, Ints]:
    """Some texts for a column's values, and the text of each of the rows at these places."""
    import polars as pl

    if isinstance(feature, Category):
        column = rows.categories(feature.column)
        levels = feature.levels_of(column.values)
        texts = [
            str(plain(value)) if level is None else level or None
            for value, level in zip(column.values, levels, strict=True)
        ]
        return pl.Series(texts, dtype=pl.String), column.codes[places].astype(np.int64) % max(len(texts), 1)
    numbers = pl.Series(rows.number(feature.column, lenient=True)[places], nan_to_null=True)
    # A number that came from a float32 column shows as the decimal that it was written as.
    is_narrow = (numbers.cast(pl.Float32).cast(pl.Float64) == numbers).all() and not (numbers.abs() > 2**24).any()
    return (numbers.cast(pl.Float32) if is_narrow else numbers).cast(pl.String).str.strip_suffix(".0"), np.arange(
        len(places)
    )
