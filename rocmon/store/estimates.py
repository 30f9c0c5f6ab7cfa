"""Stored estimates for pages and reports, and how past ones turned out."""

from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from rocmon.arrays import Floats, Ints, Mask
from rocmon.metrics.catalog import METRICS
from rocmon.metrics.estimation import ESTIMATED
from rocmon.metrics.intervals import Interval
from rocmon.store.estimating import SAME_WINDOW
from rocmon.store.ledger import Ledger
from rocmon.store.reading import IS_WHOLE
from rocmon.store.schema import WHOLE, estimates, windows
from rocmon.store.schema.estimates import estimated
from rocmon.store.series import load_series

CAVEAT = (
    "An estimate sees a shift in the scores, and is blind to a change in what they mean. "
    "It misleads when one class is labelled sooner than the other."
)
_ROUNDING = 1e-9


@dataclass(frozen=True)
class TrackRecord:
    """How far estimates made without labels were from what was then measured."""

    windows: int
    mean_absolute_error: float
    coverage: float
    """The share of windows whose band held the measured value."""

    @classmethod
    def of(cls, band: Interval, measured: Floats) -> "TrackRecord | None":
        """None if no window has both."""
        errors = band.value - measured
        if not (known := np.isfinite(errors)).any():
            return None
        held = (band.low - _ROUNDING <= measured) & (measured <= band.high + _ROUNDING)
        errors = errors[known]
        return cls(len(errors), float(np.abs(errors).mean()), float(held[known].mean()))

    def __str__(self) -> str:
        return (
            f"In {self.windows:,} past window{'s' * (self.windows != 1)} outside the baseline, the estimate without "
            f"labels was off by {self.mean_absolute_error:.3f} on average, and its band held the measured value in "
            f"{self.coverage:.0%}."
        )


@dataclass(frozen=True, eq=False)
class EstimateSeries:
    """One model's windows of one grain, in order of time. NaN stands for undefined."""

    window_start: Ints
    waiting: Mask
    """Windows with unlabelled rows that cannot be judged, or not yet: those to draw the estimate for."""
    checkable: Mask
    """Windows outside the baseline that can be judged."""
    psi: Floats
    estimated: dict[str, Interval]
    """By metric, with the labels that are in."""
    blind: dict[str, Interval]
    """By metric, as if there were no labels."""
    measured: dict[str, Floats]

    def track_record(self, metric: str) -> TrackRecord | None:
        return TrackRecord.of(self.blind[metric], np.where(self.checkable, self.measured[metric], np.nan))


def estimates_edition(connection: sa.Connection, monitor: str) -> tuple[object, ...]:
    """Differs once a pass has brought the monitor's estimates up to date."""
    return tuple(connection.execute(estimated.select().where(estimated.c.monitor == monitor)).first() or ())


def load_estimates(connection: sa.Connection, monitor: str, model: str, grain: str) -> EstimateSeries | None:
    """None if the model has no windows of this grain."""
    ledger = Ledger(connection, monitor)
    if not (series := load_series(ledger, grain, models=[model]).get((model, WHOLE))):
        return None
    stored = [column for column in estimates.c if not column.primary_key]
    query = sa.select(*stored, *windows.c[ESTIMATED]).select_from(windows.outerjoin(estimates, SAME_WINDOW))
    query = query.where(ledger.mine(windows), IS_WHOLE, windows.c.model == model, windows.c.grain == grain)
    table = np.array([tuple(row) for row in connection.execute(query.order_by(windows.c.window_start))], np.float64).T
    found = {column.name: values for column, values in zip(stored, table, strict=False)}

    def bands(prefix: str) -> dict[str, Interval]:
        return {name: Interval(*(found[prefix + column] for column in METRICS[name].columns)) for name in ESTIMATED}

    return EstimateSeries(
        window_start=series.window_start,
        waiting=(series.n_unlabelled > 0) & ~series.judgeable,
        checkable=series.judgeable & (found["in_baseline"] == 0),
        psi=found["psi"],
        estimated=bands(""),
        blind=bands("blind_"),
        measured=dict(zip(ESTIMATED, table[len(stored) :], strict=True)),
    )
