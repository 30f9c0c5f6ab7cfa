"""The settings behind each fingerprint that base windows were read under."""

import sqlalchemy as sa
from sqlalchemy import Text

from rocmon.config import Settings
from rocmon.store.table import MonitorTable, define, keys, required
from rocmon.store.tables.base_windows import BaseWindowStore


class ReadSettingsStore(MonitorTable):
    table = define("rocmon_internal_read_settings", keys("monitor read_fingerprint"), required("settings", Text))

    def get(self, fingerprint: str) -> Settings:
        return Settings.model_validate_json(self._rows(self._select("settings", read_fingerprint=fingerprint))[0][0])

    def add(self, settings: Settings) -> None:
        """Also drops those that no base window carries any more."""
        base, own = BaseWindowStore.table.c, self.c.read_fingerprint
        in_use = sa.select(base.read_fingerprint).where(base.monitor == self.monitor)
        self.delete(own.not_in(in_use) | (own == settings.read_fingerprint))
        self._add([{"read_fingerprint": settings.read_fingerprint, "settings": settings.as_json()}])
