"""Each model's calibrators, and the windows that they were fitted to."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import JSON, BigInteger, Boolean

from rocmon.metrics.estimation import Calibrator
from rocmon.store.table import MonitorTable, define, keys, optional, required
from rocmon.windows import Moment


@dataclass(frozen=True)
class CalibrationWindows:
    starts: list[Moment]
    """At the grain of alerts."""
    have_labels: bool
    """If not, their labels are still coming in, and they serve only for the PSI."""
    since: Moment | None = None
    """When the fall began, if these are the newest windows since one, and not the baseline's."""


class CalibratorStore(MonitorTable):
    table = define(
        "rocmon_internal_calibrators",
        keys("monitor model"),
        keys("is_recent", Boolean),
        required("have_labels", Boolean),
        optional("since", BigInteger),
        required("starts edges counts between_variance", JSON),
    )

    def load(
        self, models: Sequence[str], is_recent: bool
    ) -> tuple[dict[str, CalibrationWindows], dict[str, Calibrator]]:
        rows = self._rows(self._select(*self.c, is_recent=is_recent).where(self.c.model.in_(models)))
        return (
            {row.model: CalibrationWindows(row.starts, row.have_labels, row.since) for row in rows},
            {row.model: Calibrator(*map(np.array, (row.edges, row.counts, row.between_variance))) for row in rows},
        )

    def remove(self, models: Iterable[str], is_recent: bool) -> None:
        self.delete_by(model=(names := list(models)), is_recent=[is_recent] * len(names))

    def add(self, windows: Mapping[str, CalibrationWindows], calibrators: Mapping[str, Calibrator]) -> None:
        self._add(
            {"model": model, "is_recent": windows[model].since is not None, **vars(windows[model])}
            | {name: array.tolist() for name, array in vars(each).items()}
            for model, each in calibrators.items()
        )
