"""`rocmon.toml`: its keys, and how it is read."""

from rocmon.config.loading import load_config
from rocmon.config.models import AlertSettings, Config, Dashboard, Monitor
from rocmon.config.settings import Settings

__all__ = ["AlertSettings", "Config", "Dashboard", "Monitor", "Settings", "load_config"]
