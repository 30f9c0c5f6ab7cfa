"""One row for each monitor: how its source is read, and what its results were made with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import JSON, BigInteger, Boolean, Double, Text

from rocmon.config import Settings
from rocmon.quality import DataWarning, Examples
from rocmon.store.table import MonitorTable, define, keys, optional, required
from rocmon.store.types import Timestamp
from rocmon.windows import Moment


@dataclass(frozen=True)
class MonitorState:
    monitor: str
    read_fingerprint: str | None = None
    """Of the settings that the source is read under. The next four are what reading under them has shown."""
    sliceable: bool = True
    seen_labels: Sequence[str] = ()
    updated_mark: Any = None
    examples: Examples = field(default_factory=dict)
    settings: Settings | None = None
    published_at: Moment | None = None
    """With `settings`, what the windows were last published under."""
    fingerprints: Mapping[str, str] = field(default_factory=dict)
    """By stage, of the settings that it depends on. What was made with others is marked stale."""
    edition: int = 0
    """Moves with each change to the results, for those who cache them."""
    warnings: Sequence[DataWarning] = ()
    good_pass_at: Moment | None = None
    """Kept here, since a long run of failures pushes it out of the record of passes."""
    next_run_at: Moment | None = None
    config_path: str | None = None
    """Of the configuration that it follows. The next three are of that too."""
    config_digest: str | None = None
    config_saved_at: float = 0
    config_loaded_at: float = 0
    is_configured: bool = True
    removed_by: float = 0
    """When the last edit that took it out of its file was saved."""


class MonitorStates(MonitorTable):
    table = define(
        "rocmon_internal_monitors",
        keys("monitor"),
        optional("read_fingerprint settings config_path config_digest", Text),
        optional("sliceable is_configured", Boolean),
        optional("config_saved_at config_loaded_at removed_by", Double),
        optional("seen_labels updated_mark examples fingerprints warnings", JSON),
        required("edition", BigInteger),
        optional("published_at good_pass_at next_run_at", Timestamp),
    )

    def all(self) -> dict[str, MonitorState]:
        found = {}
        for row in self._rows(self._fields(MonitorState).order_by(self.c.monitor)):
            values = {name: value for name, value in row._asdict().items() if value is not None}
            values["settings"] = row.settings and Settings.model_validate_json(row.settings)
            values["warnings"] = [DataWarning(each["kind"], each["text"], each["model"]) for each in row.warnings or ()]
            found[row.monitor] = MonitorState(**values)
        return found

    def get(self) -> MonitorState:
        return next(iter(self.all().values()), MonitorState(str(self.monitor)))

    def ensure(self) -> None:
        if not self._rows(self._select("monitor")):
            self._add([{"edition": 0}])

    def update(self, **values: object) -> None:
        self.connection.execute(self.table.update().where(self._mine).values(**values))

    def set_published(self, settings: Settings, now: Moment) -> None:
        self.update(settings=settings.as_json(), published_at=now)

    def set_warnings(self, warnings: Sequence[DataWarning]) -> None:
        if warnings != self.get().warnings:
            self.update(warnings=[{"kind": each.kind, "text": each.text, "model": each.model} for each in warnings])

    def next_edition(self) -> None:
        self.update(edition=self.c.edition + 1)
