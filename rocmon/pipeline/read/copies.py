"""Counting each id once."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rocmon.arrays import Array, Mask
from rocmon.labels import UNLABELLED
from rocmon.metrics.tally import BAD_COPIES
from rocmon.pipeline.read.rows import Rows, joined_rows
from rocmon.sources.parsing.columns import as_numpy


def without_copies(rows: Rows, ranks: Sequence[Array]) -> Rows:
    """One row for each id in each base window. Rows with no id all count.

    Copies that differ in score, decision or label become one rejected row, but a missing label yields to a
    present one. Where their segments differ, the value that is first by `ranks` counts.
    """
    if rows.ids is None:
        return rows
    import pyarrow.compute as pc

    ids = pc.if_else(pc.equal(rows.ids, b""), None, rows.ids).dictionary_encode()
    codes = as_numpy(pc.fill_null(ids.indices, -1)).astype(np.int64)
    named = codes >= 0
    rows = replace(rows, ids=None, repeats=None if rows.repeats is None else np.where(named, 1, rows.repeats))
    repeated = named & (np.bincount(codes + 1)[codes + 1] > 1)
    if not repeated.any():
        return rows

    places = np.flatnonzero(repeated)
    keys = codes[places] << 32 | rows.cells[places]
    # Within an id, a copy with a label comes first.
    order = np.lexsort((rows.outcomes[places] == UNLABELLED, keys))
    copies = rows.take(places[order])
    _, starts, groups = np.unique(keys[order], return_index=True, return_inverse=True)
    kept = copies.take(starts)

    differs: Mask = (copies.outcomes != kept.outcomes[groups]) & (copies.outcomes != UNLABELLED)
    differs |= (copies.scores != kept.scores[groups]) & np.isfinite(copies.scores)
    if copies.decisions is not None and kept.decisions is not None:
        differs |= copies.decisions != kept.decisions[groups]
    kept.outcomes[groups[differs]] = BAD_COPIES
    for values, chosen, rank in zip(copies.segments, kept.segments, ranks, strict=True):
        chosen[:] = np.argsort(rank)[np.minimum.reduceat(rank[values], starts)]
    return joined_rows([rows.take(np.flatnonzero(~repeated)), kept])
