"""Commands that run a pass, and the one that only prepares the store."""

from contextlib import closing

from rocmon.cli.options import DEFAULT_CONFIG, ConfigPath, Monitors


def run(config: ConfigPath = DEFAULT_CONFIG, monitors: Monitors = None) -> None:
    """Run one pass, then exit. Creates or upgrades the store."""
    from rocmon.cli.terminal import run_and_report
    from rocmon.config import load_config

    run_and_report(load_config(config), monitors or ())


def check(config: ConfigPath = DEFAULT_CONFIG, monitors: Monitors = None) -> None:
    """Show what would be counted and rejected. Writes nothing."""
    from rocmon.cli import terminal
    from rocmon.config import load_config
    from rocmon.config.models import chosen_monitors
    from rocmon.errors import printable
    from rocmon.onboarding.check import COLUMNS, check_monitor

    loaded, failed = load_config(config), []
    for name in chosen_monitors(loaded, monitors or ()):
        with terminal.progress_bars() as bar:
            found = check_monitor(loaded, name, bar(name))
        if found.run.error:
            failed.append(found.run)
            continue
        print(f"{name}: {found.run.rows_read:,} rows would give {found.run.windows_written:,} windows.")
        if found.models:
            terminal.print_table(COLUMNS, found.models)
        terminal.print_warnings(found.run)
        print(f"  Under `rocmon serve`, it would read about {found.rows_a_day:,} rows a day.")
        for advice in found.advice:
            print(f"  {printable(advice)}")
    terminal.report(failed)


def migrate(config: ConfigPath = DEFAULT_CONFIG) -> None:
    """Create or upgrade the store, and do nothing else."""
    from rocmon.config import load_config
    from rocmon.store import Store

    with closing(Store.of(load_config(config, sources=False))) as store:
        print(f"The store {store.name} is {'now' if store.upgrade() else 'already'} up to date.")
