"""One estimate for each window of a whole model. A blind one is made as if the window had no labels."""

import sqlalchemy as sa
from sqlalchemy import Boolean, Double

from rocmon.metrics.catalog import CELLS, METRICS
from rocmon.metrics.estimation import ESTIMATED
from rocmon.metrics.intervals import Interval
from rocmon.metrics.track_record import EstimateSeries
from rocmon.store.table import WindowTable, define, optional, required, window_key
from rocmon.store.tables.windows import PublishedWindows
from rocmon.windows import Grain

_BANDS = [column for name in ESTIMATED for column in METRICS[name].columns]
_FIGURES = ("psi", *CELLS, *_BANDS, *(f"blind_{name}" for name in _BANDS))


class EstimateStore(WindowTable):
    table = define(
        "rocmon_internal_estimates", window_key(), required("in_baseline", Boolean), optional(_FIGURES, Double)
    )

    def series(self, model: str, grain: Grain) -> EstimateSeries | None:
        """None if the model has no windows of this grain."""
        windows = PublishedWindows(self.connection, self.monitor)
        if not (series := next(iter(windows.series([model], grain).values()), None)):
            return None
        same = sa.and_(*(column == windows.c[column.name] for column in self.table.primary_key))
        query = windows._select(*ESTIMATED, self.c.in_baseline.is_(False), *self.c[_FIGURES], model=model, grain=grain)
        query = query.select_from(windows.table.outerjoin(self.table, same)).where(windows.is_whole)
        arrays = iter(self._arrays(query.order_by(windows.c.window_start)))
        measured, outside = dict(zip(ESTIMATED, arrays, strict=False)), next(arrays)
        found = dict(zip(_FIGURES, arrays, strict=True))

        def bands(prefix: str) -> dict[str, Interval]:
            return {name: Interval(*(found[prefix + column] for column in METRICS[name].columns)) for name in ESTIMATED}

        waiting, checkable = (series.n_unlabelled > 0) & ~series.judgeable, series.judgeable & outside
        return EstimateSeries(
            series.window_start, waiting, checkable, found["psi"], bands(""), bands("blind_"), measured
        )
