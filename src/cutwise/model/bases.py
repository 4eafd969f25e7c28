"""A feature's terms, as learned on the training rows, and the effect that their coefficients add up to."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np

from cutwise.core.arrays import Array, Bools, Floats, Ints, thinned
from cutwise.core.columns import MISSING_SPELLINGS
from cutwise.core.decimals import rounded
from cutwise.core.text import exactly
from cutwise.model.features import Feature
from cutwise.model.matrix import MARK, MOST_FLOAT_ROWS, NUMBER, SPARSE, Indicators
from cutwise.scoring.effects import Bends, Category, Effect, Slope

RARE_ROWS = 3
"""Fewer rows than this are too few for a term of their own."""
FEWEST_POOLED = 3
TINY_SHARE = 0.02
RAMPS = 8
TAIL = 0.005
MOST_DENSE_LEVELS = 12
BLANK_NAME, OTHER_NAME = "(blank)", "(other)"


@dataclass(frozen=True)
class Form:
    """The kind of model to learn. A category with over `most_plain_levels` is shrunk, and keeps `most_levels`.

    With `as_in_r`, a level is not passed over for being small. The `plain` features are never curved.
    """

    curved: bool = False
    select: bool = False
    as_in_r: bool = False
    most_plain_levels: int = 30
    most_levels: int = 1000
    references: Mapping[str, str] = field(default_factory=dict)
    plain: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Column:
    """A column of the design matrix. Those of one `pool` share a ridge penalty, and others have none.

    One that is `redundant` is determined by the rest on purpose, and only the penalty pins its coefficient down.
    """

    name: str
    feature: str
    kind: Literal["slope", "ramp", "indicator"]
    pool: str | None = None
    redundant: bool = False
    sparse: bool = False

    @property
    def storage(self) -> int:
        return SPARSE if self.sparse else MARK if self.kind == "indicator" else NUMBER


@dataclass(frozen=True, eq=False)
class NumberBasis:
    """A straight term, ramps between any `knots`, and indicators of blanks and of `codes`, which take the median.

    The `rare_codes` have too few rows for an indicator, and count as blanks.
    """

    name: str
    median: float
    centre: float
    scale: float
    knots: Floats | None
    marks_blanks: bool
    is_shrunk: bool
    codes: tuple[float, ...]
    rare_codes: tuple[float, ...]

    @classmethod
    def learned(cls, feature: Feature, form: Form) -> "NumberBasis":
        measured = feature.measured
        numbers = feature.values if measured.all() else feature.values[measured]
        ordered = np.sort(thinned(numbers)) if len(numbers) else np.zeros(1)
        sizes = {code: int(np.count_nonzero(feature.values == code)) for code in feature.codes}
        codes = tuple(code for code, rows in sizes.items() if rows >= RARE_ROWS)
        blanks = len(measured) - len(numbers) - sum(sizes[code] for code in codes)
        knots = np.unique(_quantiles(ordered, np.linspace(TAIL, 1 - TAIL, RAMPS + 1)))
        median = float(ordered[(len(ordered) - 1) // 2] / 2 + ordered[len(ordered) // 2] / 2)
        bends = form.curved and len(knots) > 2
        centre, scale = _centre_and_scale(ordered)
        shape = median, centre, scale, knots if bends else None
        rare_codes = tuple(code for code in feature.codes if code not in codes)
        return cls(feature.name, *shape, blanks >= RARE_ROWS, form.curved, codes, rare_codes)

    @property
    def columns(self) -> list[Column]:
        columns = [Column(self.name, self.name, "slope", "slopes" if self.is_shrunk else None)]
        if self.knots is not None:
            columns += [Column(self.name, self.name, "ramp", "ramps", redundant=True)] * (len(self.knots) - 1)
        names = [*map(exactly, self.codes), *([BLANK_NAME] if self.marks_blanks else [])]
        pool = "levels" if self.is_shrunk else None
        return columns + [Column(f"{self.name} = {name}", self.name, "indicator", pool) for name in names]

    def parts(self, feature: Feature) -> Iterator[Array]:
        measured = feature.measured
        yield from self._shapes(feature.values if measured.all() else np.where(measured, feature.values, self.median))
        yield from (feature.values == code for code in self.codes)
        if self.marks_blanks:
            yield ~measured & ~np.isin(feature.values, self.codes)

    def _shapes(self, values: Floats) -> Iterator[Floats]:
        if self.knots is None:
            yield (values - self.centre) / self.scale
            return
        yield (np.clip(values, self.knots[0], self.knots[-1]) - self.centre) / self.scale
        for low, high in zip(self.knots[:-1], self.knots[1:], strict=True):
            yield (np.clip(values, low, high) - low) / (high - low)

    def effect(self, coefficients: Floats) -> tuple[Effect, float]:
        """The effect in the feature's own units, and what it leaves to be added to the intercept."""
        of_blank = coefficients[-1] if self.marks_blanks else 0
        of_codes = coefficients[len(coefficients) - len(self.codes) - self.marks_blanks :]
        marked = dict(zip(self.codes, of_codes, strict=False)) | dict.fromkeys(self.rare_codes, of_blank)
        if self.knots is None:
            slope = rounded(coefficients[0] / self.scale)
            codes = {code: rounded(slope * self.median + own) for code, own in marked.items()}
            return Slope(self.name, slope, rounded(slope * self.median + of_blank), codes), -slope * self.centre
        shapes = np.array(list(self._shapes(np.append(self.knots, self.median))))
        *at_knots, at_median = coefficients[: len(shapes)] @ shapes
        effects = tuple(rounded(each - at_median) for each in at_knots)
        codes = {code: rounded(own) for code, own in marked.items()}
        return Bends(self.name, tuple(self.knots.tolist()), effects, rounded(of_blank), codes), at_median


@dataclass(frozen=True, eq=False)
class CategoryBasis:
    """An indicator for each group of rows but the reference: a level, the pooled rare levels, or the blanks.

    `terms` has the indicator of each level, and last of a blank: -1 for the reference and for those not seen.
    """

    name: str
    levels: tuple[str, ...]
    sizes: Ints
    is_pooled: Bools
    terms: Ints
    columns: list[Column]

    @classmethod
    def learned(cls, feature: Feature, is_positive: Bools, form: Form) -> "CategoryBasis":
        levels, sizes = feature.levels or (), feature.sizes
        names = [*levels, BLANK_NAME]
        asked = names.index(form.references[feature.name]) if feature.name in form.references else None
        is_pooled = _pooled(sizes, asked, form)
        own = np.flatnonzero((sizes > 0) & ~is_pooled)
        is_wide = len(own) > form.most_plain_levels
        pool = f"levels of {feature.name}" if is_wide else "levels" if form.curved else None
        # Shrunk levels are drawn toward their mean, and not toward one of them.
        has_reference = asked is not None or pool is None or len(own) + is_pooled.any() <= 2
        if has_reference and len(own):
            own = own[own != (_reference(own, feature, is_positive, form) if asked is None else asked)]
        terms = np.full(len(names), -1)
        terms[own], terms[is_pooled] = np.arange(len(own)), len(own)
        titles = [names[each] for each in own] + ([OTHER_NAME] if is_pooled.any() else [])
        redundant = is_wide or not has_reference
        most_dense = MOST_DENSE_LEVELS // (1 if len(feature.values) <= MOST_FLOAT_ROWS else 2)
        like = Column("", feature.name, "indicator", pool, redundant, sparse=len(titles) > most_dense)
        columns = [replace(like, name=f"{feature.name} = {title}") for title in titles]
        return cls(feature.name, levels, sizes, is_pooled, terms, columns)

    @property
    def reference(self) -> str | None:
        """The level that has no term, if there is one."""
        places = np.flatnonzero((self.terms < 0) & (self.sizes > 0))
        return [*self.levels, BLANK_NAME][places[0]] if len(places) else None

    def parts(self, feature: Feature) -> Iterator[Array | Indicators]:
        if any(column.sparse for column in self.columns):
            yield Indicators(self.terms[feature.values], len(self.columns))
        else:
            codes = self.terms.astype(np.int8).take(feature.values)
            yield from (codes == term for term in range(len(self.columns)))

    def effect(self, coefficients: Floats) -> tuple[Effect, float]:
        """What was never seen gets the effect of the rare levels, or else the mean effect."""
        effects = np.append(coefficients, 0)[self.terms]
        mean = float(effects @ self.sizes / self.sizes.sum())
        listed = np.flatnonzero((self.sizes > 0) & ~self.is_pooled).tolist()
        levels = {self.levels[each]: rounded(effects[each]) for each in listed if each < len(self.levels)}
        # A level such as NA reaches a rule as a blank from any reader that takes it for missing.
        like_blank = [effect for level, effect in levels.items() if level.casefold() in MISSING_SPELLINGS]
        blank = effects[-1] if self.sizes[-1] else like_blank[0] if len(like_blank) == 1 else mean
        other = coefficients[-1] if self.is_pooled.any() else mean
        return Category(self.name, levels, rounded(blank), rounded(other)), 0


Basis: TypeAlias = NumberBasis | CategoryBasis


def basis_of(feature: Feature, is_positive: Bools, form: Form) -> Basis:
    form = replace(form, curved=False) if feature.name in form.plain else form
    if feature.levels is None:
        return NumberBasis.learned(feature, form)
    return CategoryBasis.learned(feature, is_positive, form)


def _quantiles(ordered: Floats, shares: Floats) -> Floats:
    return np.asarray(ordered[np.rint(shares * (len(ordered) - 1)).astype(int)])


def _centre_and_scale(ordered: Floats) -> tuple[float, float]:
    """The mean and two standard deviations, with the outer twentieths pulled in so that no outlier sets them."""
    inner = np.clip(ordered, *_quantiles(ordered, np.array([0.05, 0.95])))
    inner = inner if inner[0] < inner[-1] else ordered
    reach = inner[-1] - inner[0]
    if not reach:
        return float(inner[0]), 1.0
    return float(inner.mean()), float(reach * min(2 * (inner / reach).std(), 1))


def _pooled(sizes: Ints, reference: int | None, form: Form) -> Bools:
    """The levels that share one term: the rare ones, if there are several, and any beyond the commonest."""
    of_levels = sizes[:-1]
    rare = (of_levels > 0) & (of_levels < RARE_ROWS)
    is_wide = np.count_nonzero(of_levels) > form.most_plain_levels
    pooled = rare & (rare.sum() >= FEWEST_POOLED and (is_wide or not form.as_in_r))
    if is_wide:
        largest_left_out = np.sort(of_levels)[: -form.most_levels].max(initial=0)
        pooled |= (of_levels > 0) & (of_levels <= largest_left_out)
    pooled = np.append(pooled, False)
    if reference is not None:
        pooled[reference] = False
    return pooled


def _reference(candidates: Ints, feature: Feature, is_positive: Bools, form: Form) -> int:
    """The level that the others are compared with: the first that has both classes and is not tiny.

    Selection and the penalty on a level of one class both pull levels toward the reference. Then it is the largest
    level instead, so that the levels' names do not change the model.
    """
    every, all_positives = feature.sizes, feature.totals(is_positive)
    is_mixed = (all_positives > 0) & (all_positives < every)
    sizes, positives = every[candidates], all_positives[candidates]
    if not form.as_in_r and (form.select or not is_mixed[every > 0].all()):
        return int(candidates[np.lexsort((positives, sizes, is_mixed[candidates]))[-1]])
    is_large = (sizes >= TINY_SHARE * sizes.max()) | form.as_in_r
    return int(candidates[np.argmax(2 * is_mixed[candidates] + is_large)])
