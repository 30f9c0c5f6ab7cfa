"""From the tallies of base windows to the rows that are published for windows of any grain."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import orjson
import sqlalchemy as sa

from rocmon.metrics.catalog import measure
from rocmon.metrics.inputs import MetricInputs
from rocmon.policy import WindowPolicy
from rocmon.store import schema
from rocmon.store.codec import encode
from rocmon.store.ledger import BaseWindow
from rocmon.store.pooling import Piece, Pooled, pool
from rocmon.windows import Window, date_of

CURVE_POINTS = 64
SKETCH_STEPS = 1000
# A sketch has up to SKETCH_STEPS entries a class, and is only worth its space if it is much the smaller.
_SKETCH_FROM_ENTRIES = 8 * SKETCH_STEPS
_ORIGIN = np.array([[np.nan, 0, 0]])

Columns = dict[str, Any]


@dataclass(frozen=True)
class Target:
    """A window to publish."""

    model: str
    probabilities: bool
    window: Window
    members: Sequence[BaseWindow]


@dataclass(frozen=True)
class Job:
    """Windows to measure together, for one segment. A piece's group is its place among the targets."""

    segment: str
    targets: Sequence[Target]
    pieces: Sequence[Piece]


def rows_for(job: Job, policy: WindowPolicy) -> dict[sa.Table, Columns]:
    """The columns to add to each table."""
    if not job.pieces:
        return {}
    pooled = pool(policy, job.pieces)
    is_whole = job.segment == schema.WHOLE
    described = [_describe(target, policy, is_whole) for target in job.targets]
    about = {name: [described[group][name] for group in pooled.groups.tolist()] for name in described[0]}
    waiting = policy.assumes_negative & (np.array(about["status"]) != "final")
    probabilities = np.array([target.probabilities for target in job.targets])[pooled.groups]
    inputs = MetricInputs(pooled.tally, bool(policy.settings.score), probabilities, waiting)
    measured = measure(inputs)

    def keyed(places: Sequence[int]) -> dict[str, Any]:
        key = {name: [about[name][place] for place in places] for name in ("model", "grain", "window_start")}
        return {"segment": job.segment, **key}

    same = {"segment": job.segment, "computed_at": policy.now}
    rows: dict[sa.Table, Columns] = {schema.windows: about | measured | same | {"segment_value": pooled.values}}
    if is_whole and (drawn := np.flatnonzero(~np.isnan(measured["auc"])).tolist()):
        curves = inputs.ranking.points(CURVE_POINTS)
        lists = [np.concatenate([_ORIGIN, curves[place]]) for place in drawn]
        rows[schema.curves] = keyed(drawn) | {name: measured[name][drawn] for name in ("negatives", "positives")}
        rows[schema.curves] |= {
            "points": [orjson.dumps(each, option=orjson.OPT_SERIALIZE_NUMPY).decode() for each in lists]
        }
    if sketches := _sketches(pooled):
        members = [len(job.targets[pooled.groups[place]].members) for place in sketches]
        rows[schema.sketches] = keyed(list(sketches)) | {"members": members, "tally": list(sketches.values())}
    return rows


def _describe(target: Target, policy: WindowPolicy, is_whole: bool) -> dict[str, Any]:
    """The columns that a window shares with its segments."""
    window, members = target.window, target.members
    status, changes_at = policy.status(window.end, not any(member.unlabelled for member in members))
    if policy.assumes_negative and changes_at:
        maturities = (member.window(policy.settings.calendar).end + policy.label_wait for member in members)
        changes_at = min([changes_at, *(moment for moment in maturities if moment > policy.now)])
    thresholds = {policy.threshold(target.model, target.probabilities, member.day) for member in members}
    return {
        "model": target.model,
        "grain": window.grain,
        "window_start": window.start,
        "window_end": window.end,
        "window_date": date_of(window.days.start),
        "status": status,
        "held": any(member.held for member in members),
        "threshold": thresholds.pop() if len(thresholds) == 1 else None,
        "changes_at": changes_at if is_whole else None,
    }


def _sketches(pooled: Pooled) -> dict[int, bytes]:
    """Encoded sketches of the large windows, by the place of each one's first segment value."""
    tally, sketches = pooled.tally, {}
    edges = np.flatnonzero(np.diff(pooled.groups, prepend=-1, append=-1)).tolist()
    for start, end in pairwise(edges):
        if tally.offsets[end] - tally.offsets[start] >= _SKETCH_FROM_ENTRIES * (end - start):
            sketches[start] = encode(tally.windows(start, end).thinned(SKETCH_STEPS), pooled.values[start:end])
    return sketches
