"""A curve for each of many labels, or for each class of one label against the rest."""

import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import permutations
from typing import Any

import numpy as np

from cutwise.core.arrays import Array, side_by_side
from cutwise.core.columns import MISSING_SPELLINGS, Columns, find_column, has_column
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.labels import Classes, meaning, plain
from cutwise.core.sample import Missing, Roles, Sample
from cutwise.core.sampling import take_sample
from cutwise.core.sorting import tally_of
from cutwise.core.text import Displayed, Grid, amount, counted, listed
from cutwise.core.wording.choosing import paired_by_order
from cutwise.core.wording.note import Note
from cutwise.data.curves import any_curve, collected
from cutwise.data.frames import Frame, as_columns, gather, is_lazy, names_of
from cutwise.data.guessing import with_subjects
from cutwise.data.subjects import declines

COLUMNS_AT_ONCE, ROWS_AT_ONCE = 16, 128
MOST_CLASSES_IN_PAIRS = 50


@dataclass(frozen=True, eq=False, repr=False)
class Curves(Displayed, Mapping[Any, Curve]):
    """A curve for each label, in the columns' order. `roc_each` makes one. A label may have only one class."""

    curves: dict[Any, Curve]
    pairwise: dict[str, float] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()

    def __getitem__(self, label: Any) -> Curve:
        return self.curves[label]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.curves)

    def __len__(self) -> int:
        return len(self.curves)

    @cached_property
    def auc(self) -> dict[str, float]:
        """The "macro", "weighted" and "micro" means; for classes also "ovo_macro" and "ovo_weighted", over pairs."""
        curves = [each for each in self.values() if each.has_both_classes]
        aucs = [each.auc for each in curves]
        weighted = float(np.average(aucs, weights=[each.positives for each in curves]))
        return {"macro": float(np.mean(aucs)), "weighted": weighted, "micro": self._pooled_auc(), **self.pairwise}

    def _pooled_auc(self) -> float:
        tallies = [each.tally for each in self.values()]
        scores, (hits, misses) = (
            np.concatenate([each.low for each in tallies]),
            np.hstack([each.steps[:2] for each in tallies]),
        )
        subject = replace(next(iter(self.values())).subject, lower_is_positive=False)
        masses, is_positive = np.append(hits, misses), np.arange(2 * len(hits)) < len(hits)
        kept = masses > 0
        return tally_of(Sample(subject, is_positive[kept], np.tile(scores, 2)[kept], weights=masses[kept] * 1.0)).auc()

    def _display(self) -> tuple[str, Grid]:
        rows = [[str(label), amount(each.positives), f"{each.auc:.3f}"] for label, each in self.items()]
        return f"ROC curves of {counted(len(self), 'label')}", Grid(["label", "positives", "AUC"], rows[:50])


def roc_each(
    labels: Any,
    scores: Any,
    *,
    data: Any = None,
    positive: Any = None,
    lower_is_positive: bool = False,
    counts: Any = None,
    weights: Any = None,
    missing: Missing = "raise",
    cluster: Any = None,
) -> Curves:
    """A curve for each of many labels, or for each class of one label against the rest.

    Args:
        labels: A matrix or a dataframe with a column for each label, or one column of classes. With `data`, their
            names, or a pattern such as "y_*".
        scores: A column for each label or class, given in the same way. They are paired by the part of their names
            that differs, as y_joy is with p_joy, and else by their order; classes are in sorted order.
        data: As for `roc`, and so are the other arguments.

    >>> roc_each([[0, 1], [1, 1], [1, 0]], [[0.2, 0.6], [0.9, 0.1], [0.7, 0.4]]).auc["macro"]
    0.75
    """
    others = {"counts": counts, "weights": weights}
    if data is None:
        given = others | {"cluster": None if declines(cluster) else cluster}
        given = {name: each for name, each in given.items() if each is not None}
        of_labels, of_scores = _matrix(labels, "label"), _matrix(scores, "score")
        label_keys, score_keys = list(of_labels), list(of_scores)
        label_names = [key if isinstance(key, str) else f"label_{key}" for key in label_keys]
        score_names = [key if isinstance(key, str) and key not in of_labels else f"score_{key}" for key in score_keys]
        values = [*of_labels.values(), *of_scores.values()]
        source: Any = gather(dict(zip([*label_names, *score_names], values, strict=True)) | given)
        others = {name: name if name in given else None for name in others}
        cluster = "cluster" if "cluster" in given else False
    else:
        source = data if is_lazy(data) else as_columns(data)
        label_keys = label_names = matching(labels, names_of(source))
        score_names = [name for name in matching(scores, names_of(source)) if name not in label_names]
    roles = Roles(label_names[0], "", positive, lower_is_positive, missing=missing, **others)
    roles = with_subjects(source, roles, cluster, [*label_names, *score_names])
    if len(label_names) == 1 and len(score_names) > 1:
        return _of_classes(collected(source, [*roles.columns, *score_names]), roles, score_names)
    pairs = zip(label_names, _paired(_stems(label_names), score_names, "label"), strict=True)
    curves = _curves(source, [replace(roles, label=label, score=score) for label, score in pairs])
    if not any(each.has_both_classes for each in curves):
        raise CutwiseError("No label has both classes. Check the labels and the positive one.")
    return Curves(dict(zip(label_keys, curves, strict=True)), notes=_on_pairing(label_names, curves))


def is_pattern(name: str | None, names: Sequence[str]) -> bool:
    return name is not None and "*" in name and not has_column(names, name)


def matching(wanted: str | Sequence[str], names: Sequence[str]) -> list[str]:
    """The columns that some names or patterns stand for."""
    found = []
    for each in [wanted] if isinstance(wanted, str) else map(str, wanted):
        if not is_pattern(each, names):
            found.append(find_column(names, each))
            continue
        pattern = each.casefold().replace("[", "[[]")
        matches = [name for name in names if fnmatchcase(name.casefold(), pattern)]
        if not matches:
            raise CutwiseError(f"No column matches {each!r}. The columns are {listed(names, 30)}.")
        found += matches
    return list(dict.fromkeys(found))


def named_matrix(matrix: Any, names: Sequence[str]) -> dict[str, Any]:
    columns = list(_matrix(matrix, "score").values())
    if len(columns) != len(names):
        raise CutwiseError(f"The matrix has {counted(len(columns), 'column')}, and {len(names):,} are needed.")
    return dict(zip(names, columns, strict=True))


def _matrix(values: Any, role: str) -> dict[Any, Any]:
    """Each column by its name, or else its number."""
    if isinstance(values, str):
        raise CutwiseError(f"The {role} is the column name {values!r}, so pass its dataframe as data=.")
    if isinstance(values, Mapping):
        return dict(values)
    if hasattr(values, "columns"):
        return {name: values[name] for name in getattr(values, "column_names", values.columns)}
    if hasattr(values, "detach"):
        values = values.detach().cpu().float()
    matrix = values.toarray() if hasattr(values, "toarray") else np.asarray(values)
    return dict(enumerate(_transposed(matrix))) if matrix.ndim == 2 else {getattr(values, "name", None) or role: values}


def _transposed(matrix: Array) -> Array:
    """With each column in one piece. Copying a few rows at a time stays in the processor's cache."""
    if matrix.flags.f_contiguous:
        return matrix.T
    columns = np.empty(matrix.shape[::-1], matrix.dtype)

    def copy(first: int) -> None:
        for start in range(first, min(first + share, len(matrix)), ROWS_AT_ONCE):
            columns[:, start : start + ROWS_AT_ONCE] = matrix[start : start + ROWS_AT_ONCE].T

    share = ROWS_AT_ONCE * (len(matrix) // (4 * ROWS_AT_ONCE) + 1)
    side_by_side(copy, range(0, len(matrix), share), matrix.size)
    return columns


def _stems(names: Sequence[str]) -> list[str]:
    """The names without the start and the end that they all share."""
    start, end = (len(os.path.commonprefix([name[::step] for name in names])) for step in (1, -1))  # noqa: RUF071
    return [name[start : len(name) - end].casefold() for name in names]


def _paired(stems: Sequence[str], scores: Sequence[str], kind: str) -> list[str]:
    if len(stems) != len(scores):
        raise CutwiseError(
            f"Each {kind} needs a score, but there are {len(scores):,} for {len(stems):,}: {listed(scores)}."
        )
    by_stem = dict(zip(_stems(scores), scores, strict=True))
    if set(by_stem) == set(stems) and len(by_stem) == len(scores):
        return [by_stem[stem] for stem in stems]
    unmatched = [stem for stem, own in zip(stems, by_stem, strict=False) if stem != own and stem in by_stem]
    if unmatched and not unmatched[0].isdigit():
        raise CutwiseError(f"The scores' names match each {kind} only in part: {listed(scores)}. Name them alike.")
    return list(scores)


def _curves(source: Any, roles: Sequence[Roles]) -> list[Curve]:
    """Sorting leaves the interpreter free, so labels in memory share the cores."""

    def of_run(start: int) -> list[Curve]:
        return [any_curve(source, each) for each in roles[start : start + COLUMNS_AT_ONCE]]

    starts = range(0, len(roles), COLUMNS_AT_ONCE)
    with ThreadPoolExecutor(os.cpu_count() if isinstance(source, Frame) else 1) as pool:
        runs = [pool.submit(copy_context().run, of_run, start) for start in starts]
        return [curve for run in runs for curve in run.result()]


def _of_classes(columns: Columns, roles: Roles, scores: Sequence[str]) -> Curves:
    if roles.positive is not None:
        raise CutwiseError("Each class is the positive one in its turn, so none can be named.")
    values = {meaning(each): plain(each) for each in columns.categories(roles.label).values if each is not None}
    classes = sorted(
        (each for key, each in values.items() if key not in MISSING_SPELLINGS),
        key=lambda each: (isinstance(each, str), each),
    )
    names = _paired(_stems(list(map(str, classes))), scores, "class")
    samples = [
        take_sample(columns, replace(roles, score=name, positive=Classes(each, None, rest=True)))
        for each, name in zip(classes, names, strict=True)
    ]
    curves = dict(zip(classes, map(Curve.of, samples), strict=True))
    have_same_rows = all(np.array_equal(each.kept, samples[0].kept) for each in samples)  # type: ignore[arg-type]
    pairwise = _pairwise(samples) if have_same_rows and len(samples) <= MOST_CLASSES_IN_PAIRS else {}
    return Curves(curves, pairwise, _on_pairing(list(map(str, classes)), list(curves.values())))


def _on_pairing(labels: Sequence[str], curves: Sequence[Curve]) -> tuple[Note, ...]:
    scores = [each.subject.score for each in curves]
    pairs = [f"{score} for {label}" for label, score in zip(labels, scores, strict=True)]
    return () if _stems(labels) == _stems(scores) else (paired_by_order(pairs),)


def _pairwise(samples: Sequence[Sample]) -> dict[str, float]:
    """Hand and Till's (2001) mean of each class's AUC against each other, and the same weighted by their rows."""
    aucs, masses = [], []
    for own, other in permutations([each for each in samples if each.is_positive.any()], 2):
        tally = tally_of(own.where(own.is_positive | other.is_positive))
        aucs.append(tally.auc())
        masses.append(tally.positives + tally.negatives)
    return {"ovo_macro": float(np.mean(aucs)), "ovo_weighted": float(np.average(aucs, weights=masses))}
