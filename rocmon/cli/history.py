"""The only commands that discard history."""

import sys
from contextlib import closing
from typing import Annotated

import typer

from rocmon.cli.options import DEFAULT_CONFIG, ConfigPath, First, Last, Monitors, OneModel, Yes, days
from rocmon.errors import ConfigError, RocmonError


def recompute(
    config: ConfigPath = DEFAULT_CONFIG,
    monitors: Monitors = None,
    first: First = None,
    last: Last = None,
    yes: Yes = False,
) -> None:
    """Take the source's word for some dates, even where it has lost rows."""
    from rocmon.cli.terminal import run_and_report
    from rocmon.config import load_config
    from rocmon.config.models import chosen_monitors

    loaded, span = load_config(config), days(first, last)
    names = chosen_monitors(loaded, monitors or ())
    when = (f" from {first:%Y-%m-%d}" if first else "") + (f" to {last:%Y-%m-%d}" if last else "") or " of all dates"
    _confirm(f"This replaces the windows of {', '.join(names)}{when}. What the source no longer has is lost.", yes)
    run_and_report(loaded, names, trusted=span)


def forget(
    monitor: Annotated[str, typer.Argument(help="The monitor. It need not be in the configuration any more.")],
    model: OneModel = None,
    config: ConfigPath = DEFAULT_CONFIG,
    yes: Yes = False,
) -> None:
    """Delete all that is stored of a monitor, or of one of its models."""
    from rocmon.config import load_config
    from rocmon.store import MonitorStore, Store
    from rocmon.store.monitor_store import check_names
    from rocmon.store.tables.windows import Selection

    loaded = load_config(config, sources=False)
    what = f'the monitor "{monitor}"' if model is None else f'the model "{model}" of "{monitor}"'
    with closing(Store.of(loaded)) as store:
        with store.snapshot() as connection:
            check_names(connection, Selection(monitor, model))
        _confirm(f"This deletes all history of {what}.", yes)
        with store.lease(monitor) as leased:
            if leased is None:
                raise RocmonError(
                    f'A pass of "{monitor}" is running, so nothing was deleted. Try again when it has ended.'
                )
            MonitorStore(leased, monitor).forget(model)
    print(f"Forgot {what}." + (" What its source still has comes back." if monitor in loaded.monitors else ""))


def _confirm(consequence: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise ConfigError(f"{consequence} Add --yes to go ahead.")
    typer.confirm(f"{consequence} Go ahead?", abort=True)
