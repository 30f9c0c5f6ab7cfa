"""The models that have published windows, with the traits that those were published under."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from sqlalchemy import JSON, Boolean, Text

from rocmon.keys import SeriesKey
from rocmon.labelling.arrival import Arrival, Wait
from rocmon.policy import ModelTraits
from rocmon.store.table import MonitorTable, define, keys, optional, required


class ModelStore(MonitorTable):
    table = define(
        "rocmon_internal_models",
        keys("monitor model"),
        required("probabilities", Boolean),
        optional("arrival", JSON),
        optional("selective", Text),
    )

    def all(self) -> list[SeriesKey]:
        return sorted(SeriesKey(*row) for row in self._rows(self._select("monitor", "model")))

    def names(self) -> list[str]:
        return sorted(self.connection.scalars(self._select("model")))

    def traits(self, **equal: str) -> dict[str, ModelTraits]:
        rows = self._rows(self._select("model", "probabilities", "arrival", "selective", **equal))
        return {row.model: ModelTraits(row.probabilities, _arrival(**row.arrival or {}), row.selective) for row in rows}

    def replace(self, models: Iterable[str], traits: Mapping[str, ModelTraits]) -> None:
        self.delete_by(model=models)
        self._add({"model": model, **asdict(each)} for model, each in traits.items())


def _arrival(waits: Iterable[Mapping[str, Any]] = (), **others: Any) -> Arrival:
    return Arrival(tuple(Wait(**each) for each in waits), **others)
