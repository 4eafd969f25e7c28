"""The AUC's pairs in DuckDB, which sorts all the rows once more quickly than it sorts each bin's."""

import numpy as np

from cutwise.data.engine.changes import LARGEST_IN_CHECKSUM, Totals
from cutwise.data.engine.tallied import Rows


def wins_by_ranks(rows: Rows, expected: Totals) -> int:
    """Twice the pairs whose positive outranks its negative, ties counting half, in rows that each count once.

    This is Mann and Whitney's sum of the positives' mean ranks. A score's lowest and highest rank come from one sort.
    """
    count = int(expected.classes.sum())
    ranked = rows.frame.to_native().project(
        "score, positives = 1 as is_positive, "
        "rank() over (order by score) as lowest, cume_dist() over (order by score) as share_up_to"
    )
    found, positives, ranks, checksum = ranked.aggregate(
        "count(*), count(*) filter (is_positive), "
        f"sum(lowest + (share_up_to * {count})::bigint) filter (is_positive), "
        f"sum(greatest(least(score, {LARGEST_IN_CHECKSUM}), -{LARGEST_IN_CHECKSUM}) * (1 + is_positive::int))"
    ).fetchall()[0]
    expected.require_same(Totals(np.array([[positives], [found - positives]]), np.array([checksum], float)))
    return int(ranks - positives * (positives + 1))
