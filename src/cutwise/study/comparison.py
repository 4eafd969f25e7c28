"""Several scores on the same rows, or one score in several groups."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any

from cutwise.core.columns import find_column
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.goals import GoalLike
from cutwise.core.sample import Missing, Roles
from cutwise.core.text import listed
from cutwise.core.wording import choosing as wording
from cutwise.core.wording.methods import PAIRED_DELONG
from cutwise.core.wording.note import Note
from cutwise.core.wording.options import option
from cutwise.core.wording.rows import runs_the_other_way
from cutwise.data.curves import table_and_roles
from cutwise.data.each import is_pattern, matching
from cutwise.data.frames import as_columns
from cutwise.data.guessing import with_subjects
from cutwise.data.subjects import declines, named_subjects
from cutwise.data.timing import timing_of
from cutwise.model.fit import Fit
from cutwise.shown import Shown
from cutwise.stats.auc import AucMethod
from cutwise.stats.differences import AllEqual, Difference, all_equal, with_holm
from cutwise.study.choice import Choice
from cutwise.study.choose import choose
from cutwise.study.contrasts import Contrast, Groups, Markers, contrast, figures
from cutwise.study.recipe import Bounds, Recipe
from cutwise.study.rows import Rows
from cutwise.study.study import Study

MOST_IN_PAIRS = 20
MOST_COMPARED = 5000


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Shown):
    """Curves by name, and a test of each pair's AUCs. `by` names the column of groups; None means paired scores.

    Attributes:
        differences: For each pair, or for each curve against the `reference`: its `difference`, `p` and `p_holm`.
        all_equal: With three or more in pairs, the test that all AUCs are equal: `chi2`, `df` and `p`.
        contrasts: The same pairs by other figures, each with its `title`, the curves' `values`, and `differences`.
    """

    curves: dict[str, Curve]
    differences: tuple[Difference, ...]
    by: str | None = None
    one_class: tuple[str, ...] = ()
    auc_method: AucMethod = "newcombe"
    reference: str | None = None
    contrasts: tuple[Contrast, ...] = ()
    goal: GoalLike | None = None
    cutoffs: Mapping[str, float] | None = None
    grey_zone: Recipe | None = None
    subgroups: Mapping[str, Mapping[str, Curve]] = field(default_factory=dict)
    """For each of several scores, its curve in each subgroup."""

    @cached_property
    def rules(self) -> dict[str, Study]:
        """Each curve's rule, which is its grey zone if one was asked for, with its outcome `by` any subgroups."""
        zone = self.grey_zone
        choices = {name: Choice.of(zone, Rows(each.curve)) if zone else each for name, each in self.studies.items()}
        return {
            name: Study(each, by=self.subgroups.get(name), auc_method=self.auc_method) for name, each in choices.items()
        }

    @cached_property
    def studies(self) -> dict[str, Study]:
        """Each curve at its own cut-off: that given, or the best for the goal, or its balance point."""
        cutoffs = self.cutoffs or {}
        choices = {name: choose(curve, self.goal, cutoff=cutoffs.get(name)) for name, curve in self.curves.items()}
        return {name: Study(choice, auc_method=self.auc_method) for name, choice in choices.items()}

    @property
    def has_markers(self) -> bool:
        """Whether the cut-offs were given or chosen for a goal, so that the table of markers is shown."""
        return self.goal is not None or self.cutoffs is not None

    @cached_property
    def all_equal(self) -> AllEqual | None:
        return all_equal(list(self.curves), self.differences) if len(self.curves) > 2 and not self.reference else None

    def leading(self, count: int) -> "Comparison":
        """The same for the first few curves, to draw."""
        curves = dict(list(self.curves.items())[:count])
        return replace(
            self,
            curves=curves,
            differences=tuple(each for each in self.differences if {each.first, each.second} <= set(curves))
            or self.differences,
        )

    @property
    def sentence(self) -> str:
        """Which is best, in words."""
        best = self.reference or max(self.curves, key=lambda name: self.curves[name].auc)
        tests = {
            each.first if each.second == best else each.second: each
            for each in self.differences
            if best in (each.first, each.second)
        }
        clear = [name for name, test in tests.items() if test.p_holm is not None and test.p_holm < 0.05]
        outcomes = {
            "clearly above": [name for name in clear if self.curves[name].auc < self.curves[best].auc],
            "clearly below": [name for name in clear if self.curves[name].auc > self.curves[best].auc],
            "not clearly different from": [name for name in tests if name not in clear],
        }
        clauses = [
            f"{verdict} {', '.join(names) if len(names) < MOST_IN_PAIRS else f'{len(names):,} others'}"
            for verdict, names in outcomes.items()
            if names
        ]
        subject = self.curves[best].subject
        who = f"{subject.score} does best where {self.by} is {best}" if self.by else f"{best} ranks best"
        if self.curves[best].auc < max(each.auc for each in self.curves.values()):
            who = f"the reference is {best}"
        return f"For {subject.outcome}, {who} (AUC {self.curves[best].auc:.3f}): {', and '.join(clauses)}."

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        """All that the user should know, as sentences."""
        return tuple(dict.fromkeys(self._notes()))

    def _notes(self) -> Iterator[Note]:
        common = set.intersection(*(set(curve.notes) for curve in self.curves.values()))
        for name, curve in self.curves.items():
            for note in curve.notes:
                # The table has each one's rows, and one score is turned round by name.
                is_said = note.code == "below_chance" or (self.reference and note.code == "rows_left_out")
                if self.by or not is_said:
                    yield note if note in common else wording.about(name, note)
        if not self.by and (under := [name for name, curve in self.curves.items() if curve.auc < 0.5]):
            yield runs_the_other_way(under)
        if self.by and any(each.difference.method.name == PAIRED_DELONG.name for each in self.differences):
            yield wording.paired_by_subject(" and ".join(next(iter(self.curves.values())).subject.cluster or ()))
        if self.one_class:
            yield wording.groups_of_one_class(self.one_class)
        yield from (wording.no_test(each.first, each.second) for each in self.differences if each.p is None)


def compare(
    labels: Any,
    scores: Any = None,
    *,
    by: Any = None,
    data: Any = None,
    reverse: Collection[str] = (),
    auc_method: AucMethod = "newcombe",
    positive: Any = None,
    lower_is_positive: bool = False,
    counts: Any = None,
    weights: Any = None,
    missing: Missing = "raise",
    cluster: Any = None,
    time: Any = None,
    horizon: float | None = None,
    goal: GoalLike | None = None,
    cutoffs: Sequence[float] | None = None,
    rule_out: Bounds = None,
    rule_in: Bounds = None,
    at: Mapping[str, float] | None = None,
    partial: Mapping[str, tuple[float, float]] | None = None,
    reference: str | None = None,
) -> Comparison:
    """Test whether AUCs differ, by DeLong's method, with Holm's adjustment for several pairs.

    Args:
        labels: As for `roc`, and so are `positive`, `lower_is_positive`, `counts`, `weights`, `missing`,
            `cluster`, `time` and `horizon`. To compare models, pass only a mapping from names to fits of one table, as
            in compare({"old": first, "new": second}). Their cross-validated scores are used.
        scores: Columns' names or patterns in `data`, or a mapping from names to arrays.
        by: With one score, the groups in which to compare it. With several, the subgroups to report each one in.
        data: A dataframe, or a file from `read`.
        reverse: The names of scores that run the other way from the rest.
        auc_method: "delong" for the intervals that pROC gives.
        goal: Choose each curve's cut-off for this, and give the table of markers.
        cutoffs: A cut-off for each curve instead, whose sensitivities and specificities are compared.
        rule_out: With `rule_in`, give each curve a grey zone too, as in `choose`.
        at: Also compare the curves at a point, such as {"specificity": 0.9}.
        partial: Also compare partial areas, as over {"specificity": (0.8, 1)}.
        reference: Test each curve against this one, not in every pair. Past 20 curves, it is by default the best.
    """
    options = {
        "positive": positive,
        "lower_is_positive": lower_is_positive,
        "missing": missing,
        "time": time,
        "horizon": horizon,
    }
    multipliers = {"counts": counts, "weights": weights}
    if goal is not None and cutoffs is not None:
        raise CutwiseError(f"A goal and given cut-offs each decide the cut-offs. Leave out {option('goal')}.")
    are_several = (
        data is not None and isinstance(scores, list | tuple) and all(isinstance(each, str) for each in scores)
    )
    fits = _fits_among(labels if scores is None else scores)
    rows: Groups | Markers
    if fits:
        rows = Markers.of_fits(fits)
    elif by is not None and not are_several:
        if reverse:
            raise CutwiseError("Across groups there is one score, so there is none to reverse.")
        given_columns = {"label": labels, "score": scores, **multipliers}
        rows = Groups.of(*table_and_roles(data, given_columns, cluster, options, by))
    else:
        rows = _markers(
            labels, scores, data, options | multipliers, cluster, reverse, against_one=reference is not None
        )
    curves = rows.curves
    if cutoffs is not None and len(cutoffs) != len(curves):
        raise CutwiseError(f"Give a cut-off for each of {listed(curves)}, in that order.")
    given = None if cutoffs is None else dict(zip(curves, cutoffs, strict=True))
    if reference is None and len(curves) <= MOST_IN_PAIRS:
        pairs = list(combinations(curves, 2))
    else:
        curves = dict(sorted(curves.items(), key=lambda each: -each[1].auc))
        reference = next(iter(curves)) if reference is None else find_column(list(curves), str(reference))
        pairs = [(name, reference) for name in curves if name != reference]
    differences = with_holm([rows.difference_in_auc(pair) for pair in pairs])
    contrasts = tuple(contrast(rows, pairs, each) for each in figures(at, partial, given))
    by_name = next(iter(curves.values())).subject.segmented_by
    found = Comparison(curves, differences, by_name, rows.one_class, auc_method, reference, contrasts, goal, given)
    return replace(
        found,
        grey_zone=Recipe.of(None, rule_out=rule_out, rule_in=rule_in) if rule_out or rule_in else None,
        subgroups=rows.in_subgroups(by) if isinstance(rows, Markers) and by is not None else {},
    )


def _fits_among(given: Any) -> dict[str, Fit]:
    """The fits in a mapping or a list, by name."""
    if isinstance(given, list | tuple) and given and isinstance(given[0], Fit):
        given = {f"fit {number}": each for number, each in enumerate(given, 1)}
    fits = (
        {str(name): each for name, each in given.items() if isinstance(each, Fit)} if isinstance(given, Mapping) else {}
    )
    if fits and not 2 <= len(fits) == len(given):
        raise CutwiseError(
            "Compare two or more fits, and nothing else. To compare a single score too, fit it by itself."
        )
    return fits


def _markers(
    labels: Any,
    scores: Any,
    data: Any,
    options: dict[str, Any],
    cluster: Any,
    reverse: Collection[str],
    *,
    against_one: bool,
) -> Markers:
    if data is None and isinstance(scores, Mapping):
        given = {
            "counts": options["counts"],
            "weights": options["weights"],
            "time": options["time"],
            "cluster": cluster,
        }
        extras = {name: each for name, each in given.items() if each is not None and not declines(each)}
        if taken := {"label", *extras}.intersection(scores):
            raise CutwiseError(f"A score cannot be named {listed(taken)} here. Rename it.")
        data, labels, scores = {"label": labels, **dict(scores), **extras}, "label", list(scores)
        options = options | {name: name for name in extras if name != "cluster"}
        cluster = "cluster" if "cluster" in extras else False
    options = dict(options)
    timing = timing_of(options.pop("time"), options.pop("horizon"))
    names: list[str] = []
    if data is not None and isinstance(scores, Sequence):
        columns = as_columns(data)
        others = labels, options["counts"], options["weights"], *(named_subjects(cluster, columns.names) or ())
        others += timing.columns if timing else ()
        spoken_for = matching([each for each in others if each], columns.names)
        for each in map(str, [scores] if isinstance(scores, str) else scores):
            found = matching(each, columns.names)
            names += [name for name in found if name not in spoken_for] if is_pattern(each, columns.names) else found
    if not 2 <= len(names) <= MOST_COMPARED:
        raise CutwiseError(
            f"Compare two or more scores, up to {MOST_COMPARED:,} (names in the data, or a mapping from "
            f"names to arrays), or one score across the groups of {option('by')}."
        )
    reversed_names = set(matching(list(reverse), columns.names))
    if len(set(names)) < len(names) or not reversed_names <= set(names):
        raise CutwiseError(f"Name each score once, and reverse only those: the scores are {listed(names)}.")
    on_own_rows = against_one or len(names) > MOST_IN_PAIRS
    roles = with_subjects(columns, Roles(labels, names[0], **options, timing=timing), cluster, names)
    return Markers(columns, roles, names, reversed_names, on_own_rows)
