"""Commands that say whether anything is wrong."""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from rocmon.cli.options import DEFAULT_CONFIG, ConfigPath, Format, Monitors, OneModel, OneMonitor
from rocmon.errors import ConfigError, RocmonError, cause, printable, redact

if TYPE_CHECKING:
    from rocmon.alerts.alert import Alert
    from rocmon.config import Config

_COLUMNS = (
    *("id", "monitor", "model", "segment", "segment_value", "grain", "rule", "metric", "window_start"),
    *("began_at", "ended_at", "raised_at", "value", "baseline", "state", "resolved_at", "message"),
)
_TIMES = {"window_start", "began_at", "ended_at", "raised_at", "resolved_at"}


def status(config: ConfigPath = DEFAULT_CONFIG, monitors: Monitors = None) -> None:
    """Print one line for Nagios, Icinga or Sensu. Exits with 0 OK, 1 warning, 2 critical or 3 unknown."""
    from rocmon.config import load_config
    from rocmon.config.models import chosen_monitors
    from rocmon.service.status import assess
    from rocmon.service.summary import MonitorSummary
    from rocmon.store import Store
    from rocmon.windows import current_moment

    loaded = load_config(config, sources=False)
    names = chosen_monitors(loaded, monitors or ())
    with closing(Store.of(loaded)) as store, store.snapshot() as connection:
        found = assess([MonitorSummary.of(connection, name, loaded.monitors[name]) for name in names], current_moment())
    print(found)
    raise typer.Exit(int(found.level))


def as_plugin(app: typer.Typer) -> NoReturn:
    """Run `status`. The usual codes for misuse and for a crash would be read as critical and as a warning."""
    from rocmon.service.status import Level, PluginStatus

    try:
        raise SystemExit(app(prog_name="rocmon", standalone_mode=False))
    except typer.TyperException as error:
        text = f"{error.format_message()} See `rocmon status --help`."
    except RocmonError as error:
        text = str(error)
    except Exception as error:
        text = redact(f"unexpected {type(error).__name__}: {cause(error)}")
    print(PluginStatus(Level.UNKNOWN, text))
    raise SystemExit(int(Level.UNKNOWN))


def alerts(
    config: ConfigPath = DEFAULT_CONFIG,
    monitor: OneMonitor = None,
    model: OneModel = None,
    firing: Annotated[bool, typer.Option("--firing", help="Only those that are still firing.")] = False,
    form: Format = "table",
    test: Annotated[bool, typer.Option("--test", help="Send a test message to each channel instead.")] = False,
) -> None:
    """List alerts over the whole history."""
    from rocmon.cli.terminal import print_rows, print_table
    from rocmon.config import load_config
    from rocmon.config.models import chosen_monitors
    from rocmon.service.status import unjudged
    from rocmon.service.summary import MonitorSummary
    from rocmon.store import Store
    from rocmon.store.monitor_store import check_names
    from rocmon.store.tables.alerts import AlertStore
    from rocmon.store.tables.windows import Selection
    from rocmon.windows import date_of, iso

    loaded = load_config(config, sources=test)
    names = chosen_monitors(loaded, [monitor] if monitor else ())
    if test:
        _send_tests(loaded, names)
        return
    with closing(Store.of(loaded)) as store, store.snapshot() as connection:
        check_names(connection, Selection(monitor if model else None, model))
        wanted = {name: value for name, value in (("model", model), ("state", "firing" * firing)) if value}
        rows = [alert for alert in AlertStore(connection).by_beginning(**wanted) if alert.monitor in names]
        summaries = [MonitorSummary.of(connection, name, loaded.monitors[name]) for name in names]
    if form != "table":
        values = ({name: getattr(alert, name) for name in _COLUMNS} for alert in rows)
        print_rows(
            _COLUMNS,
            ([iso(cell) if cell and key in _TIMES else cell for key, cell in row.items()] for row in values),
            form,
        )
        return

    def line(alert: Alert) -> list[object]:
        day_at = loaded.monitors[alert.monitor].calendar.day_at
        last = alert.ended_at and str(date_of(day_at(alert.ended_at - 1)))
        return [alert.id, alert.monitor, alert.state, str(date_of(day_at(alert.began_at))), last, alert.message]

    if rows:
        print_table(["id", "monitor", "state", "from", "to", "message"], map(line, rows))
    else:
        print("No alert is firing." if firing else "There has been no alert.")
    for each in summaries:
        notes = (
            [text for _, text in unjudged(each)] if loaded.monitors[each.monitor].alerts.enabled else ["alerts are off"]
        )
        for note in notes:
            print(printable(f"{each.monitor}: {note}."))


def _send_tests(config: Config, names: list[str]) -> None:
    from rocmon.notify.channels import channels_of
    from rocmon.notify.sending import DeliveryError, send

    channels = [(name, channel) for name in names for channel in channels_of(config, name)]
    if not channels:
        example = f'[monitors.{names[0]}.alerts]\nnotify = ["${{SLACK_WEBHOOK_URL}}"]'
        raise ConfigError(f"There is no channel to test. In {config.path}, add Apprise URLs, as in\n{example}")
    failures = []
    for name, channel in channels:
        title, body = printable(f"rocmon test: {name}"), "This is a test. Alerts of this monitor will arrive here."
        try:
            send(channel, title, body, incident="rocmon-test", is_firing=True)
            print(printable(f"{channel.name}: sent."))
        except DeliveryError as error:
            failures.append(str(error))
    if failures:
        raise RocmonError("\n".join(failures))
