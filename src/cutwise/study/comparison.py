"""Several scores on the same rows, or one score in several groups."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from cutwise.core.censoring import ranked_scores
from cutwise.core.columns import Columns
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.sample import Missing, Roles, require_both_classes, take_sample
from cutwise.core.text import listed
from cutwise.core.wording import choosing as wording
from cutwise.core.wording.note import Note
from cutwise.core.wording.options import option
from cutwise.data.curves import roc_by
from cutwise.data.frames import as_columns
from cutwise.data.subjects import declines
from cutwise.shown import Shown
from cutwise.stats.auc import AucMethod
from cutwise.stats.differences import Difference, paired, placements, unpaired, with_holm
from cutwise.study.choosing import choose
from cutwise.study.study import Study

MOST_COMPARED = 20


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Shown):
    """Curves by name, and a test of each pair. `by` names the column of groups; None means paired scores."""

    curves: dict[str, Curve]
    differences: tuple[Difference, ...]
    by: str | None = None
    one_class: tuple[str, ...] = ()
    auc_method: AucMethod = "newcombe"

    @cached_property
    def studies(self) -> dict[str, Study]:
        """Each curve at its own balance point."""
        return {name: Study(choose(curve), auc_method=self.auc_method) for name, curve in self.curves.items()}

    @property
    def sentence(self) -> str:
        """Which is best, in words."""
        best = max(self.curves, key=lambda name: self.curves[name].auc)
        tests = {
            each.first if each.second == best else each.second: each
            for each in self.differences
            if best in (each.first, each.second)
        }
        beaten = [name for name, test in tests.items() if test.p_holm is not None and test.p_holm < 0.05]
        level = [name for name in tests if name not in beaten]
        outcomes = (("clearly above", beaten), ("not clearly different from", level))
        clauses = [f"{verdict} {', '.join(names)}" for verdict, names in outcomes if names]
        subject = self.curves[best].subject
        who = f"{subject.score} does best where {self.by} is {best}" if self.by else f"{best} ranks best"
        return f"For {subject.outcome}, {who} (AUC {self.curves[best].auc:.3f}): {', and '.join(clauses)}."

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        """All that the user should know, as sentences."""
        return tuple(dict.fromkeys(self._notes()))

    def _notes(self) -> Iterator[Note]:
        for name, curve in self.curves.items():
            for note in curve.notes:
                is_common = all(note in other.notes for other in self.curves.values())
                yield note if is_common else wording.about(name, note)
        if self.one_class:
            yield wording.groups_of_one_class(self.one_class)
        yield from (wording.no_test(each.first, each.second) for each in self.differences if each.p is None)


def compare(
    labels: Any,
    scores: Any,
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
) -> Comparison:
    """Test whether AUCs differ, by DeLong's method, with Holm's adjustment for several pairs.

    Args:
        labels: As for `roc`, and so are `positive`, `lower_is_positive`, `counts`, `weights`, `missing`
            and `cluster`.
        scores: Several columns' names in `data`, or a mapping from names to arrays. With `by`, one score.
        by: The groups in which to compare one score.
        data: A dataframe, or a file from `read`.
        reverse: The names of scores that run the other way from the rest.
        auc_method: "delong" for the intervals that pROC gives.
    """
    options = {"positive": positive, "lower_is_positive": lower_is_positive, "missing": missing}
    options |= {"counts": counts, "weights": weights, "cluster": None if declines(cluster) else cluster}
    if by is not None:
        if reverse:
            raise CutwiseError("Across groups there is one score, so there is none to reverse.")
        return _across_groups(roc_by(labels, scores, by, data=data, **options), auc_method)
    if not isinstance(scores, Mapping if data is None else Sequence) or isinstance(scores, str) or len(scores) < 2:
        raise CutwiseError(
            "Compare two or more scores (names in the data, or a mapping from names to arrays), "
            f"or one score across the groups of {option('by')}."
        )
    if data is None:
        extras = {name: options[name] for name in ("counts", "weights", "cluster") if options.get(name) is not None}
        if taken := {"label", *extras}.intersection(scores):
            raise CutwiseError(f"A score cannot be named {listed(taken)} here. Rename it.")
        data, labels = {"label": labels, **dict(scores), **extras}, "label"
        options |= {name: name for name in extras}
    columns = as_columns(data)
    names = [columns.find(str(name)) for name in scores]
    reversed_names = set(map(columns.find, reverse))
    if len(set(names)) < len(names) or not reversed_names <= set(names):
        raise CutwiseError(f"Name each score once, and reverse only those: the scores are {listed(names)}.")
    return _on_same_rows(columns, Roles(labels, names[0], **options), names, reversed_names, auc_method)


def _refuse_crowd(count: int) -> None:
    if count > MOST_COMPARED:
        raise CutwiseError(f"{count} curves are too many to compare in pairs. Take at most {MOST_COMPARED}.")


def _on_same_rows(
    columns: Columns, roles: Roles, names: Sequence[str], reverse: Collection[str], auc_method: AucMethod
) -> Comparison:
    _refuse_crowd(len(names))
    stored = {name: ranked_scores(columns, name) for name in names}
    scores = {name: values for name, (values, _, _) in stored.items()}
    incomplete = np.isnan(list(scores.values())).any(axis=0) & (roles.missing == "drop")
    curves, places = {}, {}
    for name in names:
        own = replace(
            roles, score=name, lower_is_positive=roles.lower_is_positive != (name in reverse), width=stored[name][1]
        )
        sample = take_sample(columns, own, np.where(incomplete, np.nan, scores[name]))
        sample = replace(sample, subject=replace(sample.subject, notes=(*sample.subject.notes, *stored[name][2])))
        curves[name] = curve = Curve.of(sample)
        require_both_classes(curve.subject, curve.positives, curve.negatives)
        places[name] = placements(sample, curve)
    tests = [paired((a, b), (curves[a], curves[b]), sample, places[a] - places[b]) for a, b in combinations(names, 2)]
    return Comparison(curves, with_holm(tests), auc_method=auc_method)


def _across_groups(groups: Mapping[str, Curve], auc_method: AucMethod) -> Comparison:
    curves = {name: curve for name, curve in groups.items() if curve.has_both_classes}
    if len(curves) < 2:
        found = f"only {listed(curves)} has" if curves else "none has"
        raise CutwiseError(f"Two groups with both classes are needed, but {found} both. The groups: {listed(groups)}.")
    _refuse_crowd(len(curves))
    tests = [unpaired((a, b), (curves[a], curves[b])) for a, b in combinations(curves, 2)]
    by = next(iter(curves.values())).subject.segmented_by
    return Comparison(curves, with_holm(tests), by, tuple(name for name in groups if name not in curves), auc_method)
