"""The commands that overrule what passes make of history."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from rocmon.cli.options import DEFAULT_CONFIG, ConfigPath, First, Last, Monitors, OneModel, Yes, days
from rocmon.errors import ConfigError, RocmonError, listing

if TYPE_CHECKING:
    from rocmon.config import Monitor
    from rocmon.pipeline.reconcile.preview import Change
    from rocmon.pipeline.reconcile.restoring import Restoration
    from rocmon.store import MonitorStore, Store
    from rocmon.windows import Moment

_COLUMNS = "monitor", "model", "from", "to", "changed", "dropped", "added", "rows", "rows then", "labels", "labels then"
_MOST_SHOWN = 30


def recompute(
    config: ConfigPath = DEFAULT_CONFIG,
    monitors: Monitors = None,
    first: First = None,
    last: Last = None,
    yes: Yes = False,
) -> None:
    """Take the source's word for some dates, even where it has lost rows. `restore` undoes it."""
    from rocmon.cli.terminal import progress_bars, run_and_report
    from rocmon.config import load_config
    from rocmon.config.models import chosen_monitors
    from rocmon.pipeline.reconcile.preview import Recomputation
    from rocmon.pipeline.run import explained
    from rocmon.store import MonitorStore, Store
    from rocmon.windows import current_moment, iso

    loaded, span, found = load_config(config), days(first, last), {}
    names = chosen_monitors(loaded, monitors or ())
    with closing(Store.of(loaded)) as store, progress_bars() as bar:
        store.upgrade()
        for name in names:
            with store.snapshot() as connection:
                stored = Recomputation.of(MonitorStore(connection, name), span)
            with explained(loaded, name):
                found[name] = list(stored.changes(loaded.monitors[name], current_moment(), bar(name)))
    _confirm(f"{_shown(found)} What it replaces is kept for 90 days.", yes)
    before = current_moment() - 1
    run_and_report(loaded, names, trusted=span)
    if any(found.values()):
        dates = (f" --from {first:%Y-%m-%d}" if first else "") + (f" --to {last:%Y-%m-%d}" if last else "")
        print(f"To undo it: rocmon restore{dates} --as-of {iso(before)}")


def restore(
    as_of: Annotated[
        str,
        typer.Option(
            metavar="TIME", help="When the windows were right, such as 2026-03-08T06:00. In the monitor's time zone."
        ),
    ],
    config: ConfigPath = DEFAULT_CONFIG,
    monitors: Monitors = None,
    model: OneModel = None,
    first: First = None,
    last: Last = None,
    yes: Yes = False,
) -> None:
    """Bring back what the windows of some dates were at an earlier time, and hold them."""
    from rocmon.cli.terminal import run_and_report
    from rocmon.config import load_config
    from rocmon.config.models import chosen_monitors
    from rocmon.pipeline.reconcile.preview import changes
    from rocmon.pipeline.reconcile.restoring import Restoration
    from rocmon.store import MonitorStore, Store
    from rocmon.windows import current_moment

    loaded, span = load_config(config), days(first, last)

    def planned(own: MonitorStore) -> Restoration:
        monitor = loaded.monitors[own.monitor]
        return Restoration.of(own, monitor, span, model, _moment(as_of, monitor))

    with closing(Store.of(loaded)) as store:
        with store.snapshot() as connection:
            plans = {name: planned(MonitorStore(connection, name)) for name in chosen_monitors(loaded, monitors or ())}
        found = {name: list(changes(each.replaced, each.states.windows)) for name, each in plans.items() if each.states}
        if not found:
            raise RocmonError(_nothing_to_restore(as_of, list(plans.values())))
        _confirm(f"{_shown(found)} They are then held, but for rows that come after theirs.", yes)
        for name in found:
            with _leased(store, name) as own:
                planned(own).apply(own, current_moment())
    run_and_report(loaded, found)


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
    from rocmon.windows import ALL_TIME

    loaded = load_config(config, sources=False)
    what = f'the monitor "{monitor}"' if model is None else f'the model "{model}" of "{monitor}"'
    with closing(Store.of(loaded)) as store:
        with store.snapshot() as connection:
            if model is None or not MonitorStore(connection, monitor).earlier_states.on(ALL_TIME, model):
                check_names(connection, Selection(monitor, model))
        _confirm(f"This deletes all history of {what}, with its earlier states.", yes)
        with _leased(store, monitor) as own:
            own.forget(model)
    print(f"Forgot {what}." + (" What its source still has comes back." if monitor in loaded.monitors else ""))


@contextmanager
def _leased(store: Store, monitor: str) -> Iterator[MonitorStore]:
    from rocmon.store import MonitorStore

    with store.lease(monitor) as leased:
        if leased is None:
            raise RocmonError(f'A pass of "{monitor}" is running, so it is left as it is. Try again when it has ended.')
        yield MonitorStore(leased, monitor)


def _moment(text: str, monitor: Monitor) -> Moment:
    from rocmon.windows import moment_of

    try:
        given = datetime.fromisoformat(text.strip())
    except ValueError:
        raise ConfigError(f'--as-of: "{text}" is not a time. Write it like 2026-03-08T06:00.') from None
    return moment_of(given if given.tzinfo else given.replace(tzinfo=monitor.calendar.zone))


def _nothing_to_restore(as_of: str, plans: Sequence[Restoration]) -> str:
    from rocmon.windows import iso

    times = sorted({at - 1 for each in plans for at in each.others.replaced_at.tolist()}, reverse=True)
    if not times:
        return "These windows have no earlier states. One is kept when a window changes other than by growing."
    return (
        f"No state that these windows had at {as_of} was replaced and is still kept, in the monitor's present time "
        f"zone. There are states as of {listing(map(iso, times), 5)}."
    )


def _shown(found: Mapping[str, Sequence[Change]]) -> str:
    """Prints the changes, the largest losses first, and returns their sum in words."""
    from rocmon.cli.terminal import print_table
    from rocmon.windows import date_of

    def row(name: str, each: Change) -> list[object]:
        dates = (str(date_of(day)) for day in (each.days.start, each.days.end - 1))
        return [name, each.model, *dates, each.changed, each.dropped, each.added, *each.rows, *each.labels]

    listed = sorted(((name, each) for name in found for each in found[name]), key=lambda row: -row[1].dropped)
    rows = [row(*each) for each in listed]
    if rows:
        print_table(_COLUMNS, rows[:_MOST_SHOWN])
    if more := len(rows[_MOST_SHOWN:]):
        print(f"and {more:,} more models")
    changed, dropped, added = (sum(getattr(each, what) for _, each in listed) for what in _COLUMNS[4:7])
    return f"This changes {changed:,} stored window{'s' * (changed != 1)}, drops {dropped:,} and adds {added:,}."


def _confirm(consequence: str, yes: bool) -> None:
    if yes:
        print(consequence)
    elif sys.stdin.isatty():
        typer.confirm(f"{consequence} Go ahead?", abort=True)
    else:
        raise ConfigError(f"{consequence} Add --yes to go ahead.")
