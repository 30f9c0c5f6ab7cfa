"""Commands that say whether anything is wrong."""

import time
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from rocmon.cli.options import DEFAULT_CONFIG, ConfigPath, Format, Monitors, OneModel, OneMonitor
from rocmon.errors import ConfigError, RocmonError, cause, printable, redact

if TYPE_CHECKING:
    from rocmon.config import Config

_TIMES = {"window_start", "began_at", "ended_at", "raised_at", "resolved_at"}


def status(config: ConfigPath = DEFAULT_CONFIG, monitors: Monitors = None) -> None:
    """Print one line for Nagios, Icinga or Sensu. Exits with 0 OK, 1 warning, 2 critical or 3 unknown."""
    from rocmon.config import load_config
    from rocmon.config.models import chosen_monitors
    from rocmon.service.status import assess
    from rocmon.store import Store
    from rocmon.store.overview import overview

    loaded = load_config(config, sources=False)
    names = chosen_monitors(loaded, monitors or ())
    with closing(Store.of(loaded)) as store, store.snapshot() as connection:
        found = assess([overview(connection, name, loaded.monitors[name]) for name in names], int(time.time()))
    print(found)
    raise typer.Exit(int(found.level))


def as_plugin(app: typer.Typer) -> NoReturn:
    """Run `status`. The usual codes for misuse and for a crash would be read as critical and as a warning."""
    from rocmon.service.status import Level, Status

    try:
        raise SystemExit(app(prog_name="rocmon", standalone_mode=False))
    except typer.TyperException as error:
        text = f"{error.format_message()} See `rocmon status --help`."
    except RocmonError as error:
        text = str(error)
    except Exception as error:
        text = redact(f"unexpected {type(error).__name__}: {cause(error)}")
    print(Status(Level.UNKNOWN, text))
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
    from rocmon.store import Store
    from rocmon.store.overview import ALERT_COLUMNS, overview, select_alerts
    from rocmon.store.reading import Selection
    from rocmon.windows import date_of, iso

    loaded = load_config(config, sources=test)
    names = chosen_monitors(loaded, [monitor] if monitor else ())
    if test:
        _send_tests(loaded, names)
        return
    with closing(Store.of(loaded)) as store, store.snapshot() as connection:
        rows = [row for row in select_alerts(connection, Selection(monitor, model), firing) if row["monitor"] in names]
        overviews = [overview(connection, name, loaded.monitors[name]) for name in names]
    if form != "table":
        cells = ([iso(cell) if cell and key in _TIMES else cell for key, cell in row.items()] for row in rows)
        print_rows(ALERT_COLUMNS, cells, form)
        return

    def line(row: Any) -> list[Any]:
        day_at = loaded.monitors[row["monitor"]].calendar.day_at
        last = row["ended_at"] and str(date_of(day_at(row["ended_at"] - 1)))
        return [row["id"], row["monitor"], row["state"], str(date_of(day_at(row["began_at"]))), last, row["message"]]

    if rows:
        print_table(["id", "monitor", "state", "from", "to", "message"], map(line, rows))
    else:
        print("No alert is firing." if firing else "There has been no alert.")
    for each in overviews:
        notes = (
            [text for _, text in unjudged(each)] if loaded.monitors[each.monitor].alerts.enabled else ["alerts are off"]
        )
        for note in notes:
            print(printable(f"{each.monitor}: {note}."))


def _send_tests(config: "Config", names: list[str]) -> None:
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
