"""The end of a pass: estimates for the windows that lack them.

Publishing a window drops its estimate. A change to a model's baseline drops all of the model's.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from rocmon.alerts.baseline import BASELINE_WINDOWS
from rocmon.alerts.series import Series
from rocmon.arrays import Ints, offsets_of
from rocmon.config import Monitor
from rocmon.labels import UNLABELLED
from rocmon.metrics.binned import Binned, unlabelled
from rocmon.metrics.catalog import METRICS
from rocmon.metrics.estimation import FEWEST_OF_A_CLASS, Calibrator, Estimate
from rocmon.parallel import batched_by
from rocmon.policy import WindowPolicy
from rocmon.store.database import transaction
from rocmon.store.estimating import Estimates, Fitted, Wanted, base_tallies
from rocmon.store.ledger import BaseWindow, Ledger
from rocmon.store.pooling import History
from rocmon.store.published import Published
from rocmon.store.schema import WHOLE
from rocmon.store.series import load_series
from rocmon.windows import Span

_WINDOWS_IN_TRANSACTION = 10_000
_WINDOWS_AT_ONCE = 1000
_SCORES_AT_ONCE = 1_000_000


def estimate(ledger: Ledger, monitor: Monitor, now: int) -> None:
    estimates = Estimates(ledger, f"{monitor.alert_grain} {monitor.alerts.baseline}")
    if estimates.are_complete():
        return
    sizes = estimates.outstanding()
    for lot in batched_by(lambda model: sizes[model] + 10, _WINDOWS_IN_TRANSACTION, sizes):
        with transaction(ledger.connection):
            _estimate_models(estimates, monitor, now, {model: sizes[model] for model in lot})
    with transaction(ledger.connection):
        estimates.finish()


def _estimate_models(estimates: Estimates, monitor: Monitor, now: int, sizes: Mapping[str, int]) -> None:
    ledger, names = estimates.ledger, [model for model, size in sizes.items() if size]
    published, series = Published(ledger).models(), load_series(ledger, monitor.alert_grain, models=names)
    models = {}
    for name in names:
        history = History(ledger, name, WindowPolicy(monitor, now), probabilities=published[name][0])
        models[name] = _Model.of(history, monitor, series.get((name, WHOLE)))
    before = estimates.fitted(names)
    restated = [name for name in names if name not in before or before[name].baseline != models[name].fingerprint]
    fitted = before | {name: Fitted(models[name].fingerprint, models[name].fit()) for name in restated}
    columns = [
        models[name].columns(fitted[name].calibrator, some)
        for name, windows in estimates.wanted(names, restated).items()
        for some in batched_by(lambda _: 1, _WINDOWS_AT_ONCE, windows)
    ]
    estimates.save(fitted, sizes, restated, columns)


@dataclass(frozen=True)
class _Model:
    history: History
    baseline: Sequence[Sequence[BaseWindow]] = ()
    """The base windows of each of the baseline's windows."""
    is_judged: bool = False
    """If not, the baseline's labels are still coming in, and it serves only for the PSI."""

    @classmethod
    def of(cls, history: History, monitor: Monitor, series: Series | None) -> "_Model":
        if not series or not (starts := _baseline_starts(monitor, series).tolist()):
            return cls(history)
        calendar = monitor.calendar
        end = calendar.window(monitor.alert_grain, calendar.day_at(starts[-1]), starts[-1]).end
        baseline: dict[int, list[BaseWindow]] = {start: [] for start in starts}
        for member in _members(history, starts[0], end):
            if (start := calendar.window(monitor.alert_grain, member.day, member.start).start) in baseline:
                baseline[start].append(member)
        return cls(history, list(baseline.values()), bool(series.judgeable.any()))

    @cached_property
    def fingerprint(self) -> str:
        tallies = [[(member.start, member.digest) for member in window] for window in self.baseline]
        facts = tallies, self.is_judged, self.history.policy.settings.publishing, self.history.probabilities
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]

    def fit(self) -> Calibrator | None:
        if not self.baseline:
            return None
        tally = base_tallies(self.history, [member for window in self.baseline for member in window])
        if not self.is_judged:
            tally = replace(tally, counts=unlabelled(tally.counts), flagged=unlabelled(tally.flagged))
        edges = offsets_of(np.array([len(window) for window in self.baseline]))
        return Calibrator.fit(tally, edges[:-1], edges[1:], logged=bool(self.history.policy.settings.prediction))

    def columns(self, calibrator: Calibrator | None, wanted: Sequence[Wanted]) -> dict[str, Any]:
        starts, ends = np.array([[window.start, window.end] for window in wanted]).T
        in_baseline = np.array([member.start for window in self.baseline for member in window], np.int64)
        columns: dict[str, Any] = {
            "model": self.history.model,
            "grain": [window.grain for window in wanted],
            "window_start": starts,
            "in_baseline": in_baseline.searchsorted(ends) > in_baseline.searchsorted(starts),
        }
        if not calibrator:
            return columns
        windows = self._binned(calibrator, starts, ends)
        columns["psi"] = calibrator.psi(windows)
        if calibrator.can_estimate:
            found = calibrator.estimate(windows, np.array([window.auc for window in wanted], np.float64))
            blind = self._bands(calibrator.estimate(windows.without_labels()))
            columns |= vars(found.matrix) | self._bands(found) | {f"blind_{name}": blind[name] for name in blind}
        return columns

    def _binned(self, calibrator: Calibrator, starts: Ints, ends: Ints) -> Binned:
        """The windows from each start up to its end."""
        members = _members(self.history, int(starts.min()), int(ends.max()))
        moments = np.array([member.start for member in members])
        within = np.sort(starts).searchsorted(moments, "right") > np.sort(ends).searchsorted(moments, "right")
        needed = compress(members, within)
        parts = [
            Binned.of(base_tallies(self.history, some), calibrator.edges)
            for some in batched_by(lambda member: member.entries, _SCORES_AT_ONCE, needed)
        ]
        base = Binned(np.concatenate([p.rows for p in parts], axis=2), np.concatenate([p.decided for p in parts]))
        if self.history.policy.assumes_negative:
            # Early labels are the positives, so the rows without one are no longer like the baseline's.
            base = base.without_labels(base.shares[UNLABELLED] > 0)
        return base.added(moments[within].searchsorted(starts), moments[within].searchsorted(ends))

    def _bands(self, found: Estimate) -> dict[str, Any]:
        return {
            column: values
            for name, band in found.bands.items()
            if name != "auc" or self.history.policy.settings.score
            for column, values in zip(METRICS[name].columns, (band.value, band.low, band.high), strict=True)
        }


def _members(history: History, start: int, end: int) -> list[BaseWindow]:
    """The base windows of the days that these moments touch."""
    calendar = history.policy.settings.calendar
    return history.ledger.base_windows(Span(calendar.day_at(start), calendar.day_at(end - 1) + 1), history.model)


def _baseline_starts(monitor: Monitor, series: Series) -> Ints:
    """The windows to calibrate on. Where none can be judged yet, any but the newest will do for the PSI."""
    starts, given = series.window_start, monitor.alerts.baseline
    usable = series.judgeable if series.judgeable.any() else starts < starts[-1]
    if given:
        days = Span.between(given.first, given.last)
        chosen = (monitor.calendar.midnight(days.start) <= starts) & (starts < monitor.calendar.midnight(days.end))
        # A model that came later has scores of its own, and so needs a baseline of its own.
        if (chosen := chosen & usable).any():
            return starts[chosen]
    rarer = np.minimum(series.positives[usable].cumsum(), series.negatives[usable].cumsum())
    enough = int(rarer.searchsorted(FEWEST_OF_A_CLASS)) + 1 if series.judgeable.any() else 0
    return starts[usable][: max(BASELINE_WINDOWS, enough)]
