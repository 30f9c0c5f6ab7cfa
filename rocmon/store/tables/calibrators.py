"""Each model's calibrator, and the windows that it was fitted to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import JSON, Boolean

from rocmon.metrics.estimation import Calibrator
from rocmon.store.table import MonitorTable, define, keys, required
from rocmon.windows import Moment


@dataclass(frozen=True)
class CalibrationWindows:
    starts: list[Moment]
    """At the grain of alerts."""
    have_labels: bool
    """If not, their labels are still coming in, and they serve only for the PSI."""


class CalibratorStore(MonitorTable):
    table = define(
        "rocmon_internal_calibrators",
        keys("monitor model"),
        required("have_labels", Boolean),
        required("starts edges counts between_variance", JSON),
    )

    def load(self, models: Sequence[str]) -> tuple[dict[str, CalibrationWindows], dict[str, Calibrator]]:
        rows = self._rows(self._select(*self.c).where(self.c.model.in_(models)))
        return (
            {row.model: CalibrationWindows(row.starts, row.have_labels) for row in rows},
            {row.model: Calibrator(*map(np.array, (row.edges, row.counts, row.between_variance))) for row in rows},
        )

    def add(self, windows: Mapping[str, CalibrationWindows], calibrators: Mapping[str, Calibrator]) -> None:
        self._add(
            {"model": model, **vars(windows[model])} | {name: array.tolist() for name, array in vars(each).items()}
            for model, each in calibrators.items()
        )
