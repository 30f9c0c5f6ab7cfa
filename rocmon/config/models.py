"""The tables of `rocmon.toml`."""

import re
from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from rocmon.alerts.detector import DEFAULT_MIN_DROP
from rocmon.config.settings import Settings
from rocmon.config.values import Duration, DurationOrNever, Lowercase, Name, Schedule, Section, Several
from rocmon.errors import ConfigError, did_you_mean, listing
from rocmon.metrics.catalog import WATCHABLE
from rocmon.windows import Grain, Period, Span

if TYPE_CHECKING:
    Watchable = str
else:
    Watchable = Literal[WATCHABLE]
Share = Annotated[float, Field(ge=0, le=1)]


def _apprise_url(url: SecretStr) -> SecretStr:
    """Only the outline, since Apprise is too slow to import for every command."""
    if not re.match(r"[\w+]+://|\$\{", url.get_secret_value()):
        raise ValueError('must be Apprise URLs, such as "mailtos://user:${PASSWORD}@example.org" or "${SLACK_URL}"')
    return url


class Dates(Section):
    first: date = Field(alias="from")
    last: date = Field(alias="to")

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.first > self.last:
            raise ValueError('"from" is after "to"')
        return self


class AlertSettings(Section):
    enabled: bool = True
    """Whether to raise alerts for this monitor."""
    notify: Several[Annotated[SecretStr, AfterValidator(_apprise_url)]] = ()
    """Apprise URLs to send alerts to."""
    metrics: Several[Watchable] = ("auc", "sensitivity", "specificity", "ppv")
    """What is watched. Any other [watchable metric](metrics.md#all-metrics) can be added."""
    grain: Annotated[Grain, Lowercase] | None = None
    """The windows that are judged: one of `grains`. Days, if they are published."""
    segments: bool = False
    """Whether each segment value is watched too."""
    baseline: Dates | None = None
    """The dates to compare with, `{ from = 2026-01-01, to = 2026-02-28 }`. Without it, the first 28 windows
    that can be judged."""
    min_drop: float = Field(default=DEFAULT_MIN_DROP, gt=0, lt=1)
    """The smallest fall worth an alert."""
    floor: dict[Watchable, Share] = Field(default_factory=dict)
    """Limits to stay above, such as `{ sensitivity = 0.8 }`."""
    versions: bool = False
    """The models succeed one another: each is judged against the first one's baseline, and retires its
    predecessor."""
    no_data_after: Duration | None = None
    """How long predictions may stay away, and labels beyond `label_delay`. Without it, the model's usual rhythm
    decides."""
    retired: Several[str] = ()
    """Models that never alert for missing predictions or labels. Once they have stopped, their alerts end."""


class Monitor(Settings):
    source: SecretStr
    """A SQLAlchemy URL, or the path of a CSV or Parquet file."""
    updated_at: Name | None = None
    """A column that moves when a row changes, so that changed old windows are found at once."""
    every: Schedule = Field("5m", validate_default=True)
    """How often `serve` runs a pass: a duration, or a crontab line."""
    recheck: DurationOrNever = Field("24h", validate_default=True)
    """Every old window is read again at least this often. `"never"` suits metered warehouses."""
    timeout: Duration = Field("10m", validate_default=True, gt=0)
    """The longest that one query may take."""
    alerts: AlertSettings = Field(default_factory=AlertSettings)

    @property
    def alert_grain(self) -> Grain:
        return self.alerts.grain or self.main_grain

    @property
    def baseline_period(self) -> Period | None:
        given = self.alerts.baseline
        return self.calendar.period(Span.between(given.first, given.last)) if given else None

    def under(self, settings: Settings, **changes: Any) -> Monitor:
        """The same source and schedule with other settings."""
        values = {key: getattr(settings if key in Settings.model_fields else self, key) for key in Monitor.model_fields}
        return Monitor.model_construct(**values | changes)

    @model_validator(mode="after")
    def _check_alert_grain(self) -> Self:
        if self.alert_grain not in self.grains:
            raise ValueError(f'alerts.grain is "{self.alert_grain}", so add that to grains')
        return self


class Dashboard(Section):
    password: SecretStr | None = None
    """Asked for on every page, with any user name. Needed to listen beyond loopback."""
    auth: Literal["proxy"] | None = None
    """`"proxy"` says that a proxy in front does the asking, in place of `password`."""
    public_url: str | None = Field(default=None, pattern=r"^https?://[^/\s@]+(/[\w./~-]*)?$")
    """Where people open the dashboard. Gives the links in alerts, the path prefix and the accepted Host."""


class Config(Section):
    store: SecretStr = SecretStr("sqlite:///rocmon.db")
    """Where results are kept: a SQLite or PostgreSQL URL. It may be the source's own database."""
    monitors: dict[Name, Monitor] = Field(min_length=1)
    dashboard: Dashboard = Field(default_factory=Dashboard)
    path: Path
    saved_at: float
    loaded_at: float


def chosen_monitors(config: Config, names: Iterable[str]) -> list[str]:
    """The named monitors, or all if none is named."""
    for name in (names := list(names)):
        if name not in config.monitors:
            has = f"It has: {listing(config.monitors)}.{did_you_mean(name, config.monitors)}"
            raise ConfigError(f'{config.path} has no monitor "{name}". {has}')
    return names or list(config.monitors)
