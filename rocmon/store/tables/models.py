"""The models that have published windows, and whether their scores were taken as probabilities."""

from collections.abc import Iterable, Mapping

from sqlalchemy import Boolean

from rocmon.keys import SeriesKey
from rocmon.store.table import MonitorTable, define, keys, required


class ModelStore(MonitorTable):
    table = define("rocmon_internal_models", keys("monitor model"), required("probabilities", Boolean))

    def all(self) -> list[SeriesKey]:
        return sorted(SeriesKey(*row) for row in self._rows(self._select("monitor", "model")))

    def probabilities(self, **equal: str) -> dict[str, bool]:
        return dict(self._rows(self._select("model", "probabilities", **equal)))

    def replace(self, models: Iterable[str], probabilities: Mapping[str, bool]) -> None:
        self.delete_by(model=models)
        self.insert({"model": list(probabilities), "probabilities": list(probabilities.values())})
