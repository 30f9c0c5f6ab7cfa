"""What is remembered of each model from pass to pass, to tell when it has fallen silent."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields

from sqlalchemy import JSON, BigInteger, Boolean

from rocmon.alerts.rhythm import Feed
from rocmon.store.table import MonitorTable, define, keys, optional, required
from rocmon.windows import Moment

_FEEDS = ("predictions", "labels")


@dataclass(frozen=True)
class Watch:
    first_start: Moment
    """Of its first window, which orders versions."""
    predictions: Feed
    labels: Feed
    newest_start: Moment
    newest_rows: int
    """Of its newest base window."""
    grew_at: Moment
    """When a pass first saw those."""
    is_live: bool
    """Whether it was ever seen at work, and so is more than a finished data set."""
    has_retired: bool = False


class WatchStore(MonitorTable):
    table = define(
        "rocmon_internal_watches",
        keys("monitor model"),
        required("first_start newest_start newest_rows grew_at", BigInteger),
        required("is_live has_retired", Boolean),
        optional("predictions_since predictions_due_at labels_since labels_due_at", BigInteger),
        required("predictions_waits labels_waits", JSON),
    )

    def all(self) -> dict[str, Watch]:
        found = {}
        for row in self._rows(self._select(*self.c).order_by(self.c.model)):
            values = row._asdict()
            values |= {feed: Feed(*(values[f"{feed}_{each.name}"] for each in fields(Feed))) for feed in _FEEDS}
            found[row.model] = Watch(*(values[each.name] for each in fields(Watch)))
        return found

    def replace(self, models: Collection[str], watches: Mapping[str, Watch]) -> None:
        def row(model: str, watch: Watch) -> dict[str, object]:
            feeds = {f"{feed}_{name}": value for feed in _FEEDS for name, value in vars(getattr(watch, feed)).items()}
            return {"model": model, **vars(watch), **feeds}

        self.delete_by(model=models)
        self._add(row(model, watches[model]) for model in models if model in watches)
