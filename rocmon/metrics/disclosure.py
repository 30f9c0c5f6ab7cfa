"""Which groups may be shown, so that no small one can be read or worked out from the others.

All that is shown must be a sum of parts that are each large enough. So a small group takes another with it, and a
group that is shown for a month is shown for all of its weeks or for none.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rocmon.arrays import Array, Floats, Ints, Mask, factorize, factorize_names, run_edges, run_sums
from rocmon.keys import uncrossed


@dataclass(frozen=True)
class Cut:
    """How one grain cuts some base windows: the start of each one's window, and whether that may be published."""

    window_start: Ints
    is_final: Mask


def is_small(counts: Floats, min_cell: int) -> Mask:
    """`counts` has the rows, the positives and the negatives along its first axis. Nothing at all is not small."""
    return np.asarray((counts[0] > 0) & (counts[1:3].min(axis=0) < min_cell))


def shown_values(counts: Floats, values: Sequence[str], is_linked: bool, cuts: Sequence[Cut], min_cell: int) -> Mask:
    """Grain by value by base window, from counts by value and base window. The coarsest grain comes first.

    After the rows, positives and negatives, `counts` has a size by which cover is chosen, the smallest first.
    `is_linked` says that the segment is crossed, and shares a column with another, so that its margins are known.
    """
    if not is_linked:
        return _shown_lines(lambda _, some: counts[:, :, None, some], counts.shape[1:], cuts, min_cell)
    columns = [factorize_names(np.array(each, object))[1] for each in zip(*map(uncrossed, values), strict=True)]
    widest, *others = columns = sorted(columns, key=lambda codes: -codes.max())
    margins = [_shown_margin(counts, codes, cuts, min_cell) for codes in columns]

    # A whole line of the table is shown or hidden, since a few hidden cells can be worked out from its margins.
    def table(grain: int, some: slice) -> Floats:
        places = np.zeros(len(values), np.int64)
        for codes, shown in zip(others, margins[1:], strict=True):
            places = factorize(places * (len(values) + 1) + (codes + 1) * shown[grain, :, some.start])[1]
        lines = _summed(
            counts[..., some], widest * (size := int(places.max()) + 1) + places, int(widest.max() + 1) * size
        )
        return lines.reshape(len(counts), -1, size, lines.shape[-1])

    allowed = margins[0][:, np.unique(widest, return_index=True)[1]]
    lines = _shown_lines(table, allowed.shape[1:], cuts, min_cell, allowed)
    return np.asarray(np.all([lines[:, widest], *margins], axis=0))


def _shown_margin(counts: Floats, codes: Ints, cuts: Sequence[Cut], min_cell: int) -> Mask:
    """For each value, whether its value in one column is shown."""
    return shown_values(_summed(counts, codes, int(codes.max()) + 1), (), False, cuts, min_cell)[:, codes]


def _summed(counts: Floats, codes: Ints, size: int) -> Floats:
    sums = np.zeros((len(counts), size, counts.shape[-1]))
    np.add.at(sums.swapaxes(0, 1), codes, counts.swapaxes(0, 1))
    return sums


def _shown_lines(
    table: Callable[[int, slice], Floats],
    shape: Sequence[int],
    cuts: Sequence[Cut],
    min_cell: int,
    allowed: Array | bool = True,
) -> Mask:
    """`table` gives the counts of some base windows, by line, cell and base window."""
    shown = np.broadcast_to(allowed, (len(cuts), *shape)).copy()
    is_bound, parents = np.zeros(shape[1], bool), np.zeros(shape[1], np.int64)
    for grain, cut in enumerate(cuts):
        shown[grain] &= shown[grain - 1] | ~is_bound
        edges = run_edges(parents, cut.window_start)
        parts = np.arange(len(edges) - 1).repeat(np.diff(edges))
        # The parts of a published window are decided together. A week is cut in two where a month ends.
        for first, end in pairwise(run_edges(np.where(is_bound, parents, -1 - parts)).tolist()):
            counts = run_sums(table(grain, slice(first, end)), run_edges(parts[first:end]))
            lines = _fold(counts.reshape(len(counts), shape[0], -1), shown[grain, :, first], min_cell)
            shown[grain, :, first:end] = lines[:, None]
        is_bound, parents = is_bound | cut.is_final, parts
    return np.asarray(shown & np.array([cut.is_final for cut in cuts])[:, None])


def _fold(counts: Floats, allowed: Mask, min_cell: int) -> Mask:
    """The lines that have no small cell, less the smallest of them for as long as the hidden ones need cover.

    They do while their sum has a small cell, and while one whose total may be known has cells where no other has:
    anyone may know that a cell is empty, as for men on a maternity ward.
    """
    is_filled, has_small = counts[0] > 0, is_small(counts, min_cell).any(axis=1)
    shown, exposed = allowed & ~has_small, np.flatnonzero(allowed & has_small)
    covers = (is_filled[exposed] * 1.0 @ ~is_filled.T == 0) & (exposed[:, None] != np.arange(len(shown)))
    rest, needs_cover = counts[:, ~shown].sum(axis=1), ~covers[:, ~shown].any(axis=1)
    for line in counts[3].sum(axis=1).argsort(kind="stable").tolist():
        if not ((small := is_small(rest, min_cell)).any() or needs_cover.any()):
            break
        if shown[line] and (is_filled[line, small].any() or covers[needs_cover, line].any()):
            shown[line], rest, needs_cover = False, rest + counts[:, line], needs_cover & ~covers[:, line]
    return np.asarray(shown & ~needs_cover.any())
