"""The settings behind each fingerprint that base windows were read under."""

import sqlalchemy as sa
from sqlalchemy import Text

from rocmon.config import Settings
from rocmon.store.table import MonitorTable, define, keys, required
from rocmon.store.tables.base_windows import BaseWindowStore
from rocmon.store.tables.earlier_states import EarlierStateStore


class ReadSettingsStore(MonitorTable):
    table = define("rocmon_internal_read_settings", keys("monitor read_fingerprint"), required("settings", Text))

    def all(self) -> dict[str, Settings]:
        rows = self._rows(self._select("read_fingerprint", "settings"))
        return {fingerprint: Settings.model_validate_json(text) for fingerprint, text in rows}

    def add(self, settings: Settings) -> None:
        """Also drops those that no base window or earlier state carries any more."""
        own, users = self.c.read_fingerprint, (BaseWindowStore.table.c, EarlierStateStore.table.c)
        in_use = sa.union(*(sa.select(each.read_fingerprint).where(each.monitor == self.monitor) for each in users))
        self.delete(own.not_in(in_use) | (own == settings.read_fingerprint))
        self._add([{"read_fingerprint": settings.read_fingerprint, "settings": settings.as_json()}])
