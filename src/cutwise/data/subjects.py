"""The column that says which rows are one subject's, where the user has not."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any, Literal, TypeAlias

import numpy as np

from cutwise.core.clusters import subject_codes
from cutwise.core.columns import Columns, has_column
from cutwise.core.errors import CutwiseError
from cutwise.data import signs

Clustering: TypeAlias = str | Literal[False] | None
"""A column of subjects; "none" or False for independent rows; or None to look for such a column."""

FEWEST_NUMBERED = 10
FEWEST_NAMED = 21
"""A column that is just called customer may hold a few kinds of customer."""


def declines(cluster: object) -> bool:
    return cluster is False or (isinstance(cluster, str) and cluster.casefold() == "none")


def cluster_column(data: Any, cluster: Clustering, taken: Collection[str | None]) -> str | None:
    """The column to cluster by. Unasked, it is one that is named as a subject's identifier and repeats.

    Of several, such as account and household, it is the one with the fewest subjects. Among lazy frames only
    Polars', which the command streams, are searched.
    """
    if cluster is not None:
        return None if declines(cluster) else str(cluster)
    if not isinstance(data, Columns) and not type(data).__module__.startswith("polars"):
        return None
    spoken_for = [name for name in taken if name]
    found = {}
    for name in data.names if isinstance(data, Columns) else data.collect_schema().names():
        if signs.may_name_subjects(name) and not has_column(spoken_for, name):
            with suppress(CutwiseError):
                subjects = _subjects_if_repeated(data, name)
                if subjects >= (FEWEST_NUMBERED if signs.names_an_identifier(name) else FEWEST_NAMED):
                    found[name] = subjects
    return min(found, key=found.__getitem__, default=None)


def _subjects_if_repeated(data: Any, name: str) -> int:
    if isinstance(data, Columns) and not (len(data) and data.may_repeat(name)):
        return 0
    frame = data.streamed([name], []) if isinstance(data, Columns) else data
    if frame is not None:
        import polars as pl

        from cutwise.data.files.sheet import distinct_if_repeated

        return distinct_if_repeated(frame, name, frame.select(pl.len()).collect().item())
    column = data.categories(name)
    if any(isinstance(value, float) and value % 1 for value in column.values):
        return 0
    sizes = np.bincount(subject_codes(column))
    named = sum(value is not None for value in column.values)
    return named if sizes.max() > 1 else 0
