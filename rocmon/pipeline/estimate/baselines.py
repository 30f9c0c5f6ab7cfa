"""The windows that each model's calibrators are fitted to."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from rocmon.alerts.baseline import baseline_windows
from rocmon.alerts.series import Series
from rocmon.arrays import Mask, ranges
from rocmon.config import Monitor
from rocmon.keys import SeriesKey
from rocmon.pooling.runs import WindowRuns, window_runs
from rocmon.store.tables.base_windows import BaseWindows
from rocmon.store.tables.calibrators import CalibrationWindows
from rocmon.store.tables.stale import Stale
from rocmon.windows import Calendar, Grain, Moment, Period


@dataclass(frozen=True)
class Baselines:
    calendar: Calendar
    grain: Grain
    chosen: Mapping[str, CalibrationWindows]
    """For the models that have any."""

    @classmethod
    def of(cls, monitor: Monitor, series: Mapping[SeriesKey, Series]) -> Baselines:
        chosen = {key.model: _choose(each, monitor.baseline_period) for key, each in series.items()}
        return cls(monitor.calendar, monitor.alert_grain, {model: own for model, own in chosen.items() if own.starts})

    @classmethod
    def recent(cls, monitor: Monitor, series: Mapping[SeriesKey, Series], falls: Mapping[str, Moment]) -> Baselines:
        """For the models whose baseline no longer holds: their newest windows since it ceased to."""
        chosen = {key.model: _newest(each, falls[key.model]) for key, each in series.items() if key.model in falls}
        return cls(monitor.calendar, monitor.alert_grain, {model: own for model, own in chosen.items() if own.starts})

    def differs(self, model: str, fitted_to: CalibrationWindows | None, marks: Iterable[Stale]) -> bool:
        """Whether a model's baseline has other windows now, or its marks may stand for a change to their rows."""
        chosen = self.chosen.get(model)
        if not chosen or chosen != fitted_to:
            return chosen != fitted_to
        days = self.calendar.days(Period(chosen.starts[0], self.calendar.window_end(self.grain, chosen.starts[-1])))
        return any(each.grain is None and each.days & days for each in marks)

    def overlap(self, windows: WindowRuns, base: BaseWindows) -> Mask:
        """Whether some of each window's rows are its model's baseline's."""
        runs, found = window_runs(base, self.calendar, self.grain), np.zeros(len(base), bool)
        chosen = {(model, self.grain, start) for model, each in self.chosen.items() for start in each.starts}
        runs = runs[np.array([key in chosen for key in runs.window_keys()], bool)]
        found[ranges(runs.firsts, runs.ends)] = True
        return np.asarray(windows.sums(found) > 0)


def _newest(series: Series, since: Moment) -> CalibrationWindows:
    usable = series[series.judgeable & (series.window_start >= since)][::-1]
    trials = np.minimum(usable.positives.cumsum(), usable.negatives.cumsum())
    return CalibrationWindows(
        usable.window_start[baseline_windows(usable.window_start, trials, None)][::-1].tolist(), True, since
    )


def _choose(series: Series, period: Period | None) -> CalibrationWindows:
    if have_labels := bool(series.judgeable.any()):
        usable = series[series.judgeable]
        starts, trials = usable.window_start, np.minimum(usable.positives.cumsum(), usable.negatives.cumsum())
    else:
        # Any window but the newest will do for the PSI, which needs no trials.
        starts, trials = series.window_start[:-1], np.array([np.inf])
    # A model that came after the given period has scores of its own, and so needs a baseline of its own.
    if not (chosen := baseline_windows(starts, trials, period)).any():
        chosen = baseline_windows(starts, trials, None)
    return CalibrationWindows(starts[chosen].tolist(), have_labels)
