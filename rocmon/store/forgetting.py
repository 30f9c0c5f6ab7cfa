"""Deleting history, which only happens on request."""

from rocmon.errors import StoreError
from rocmon.store.database import Store, transaction
from rocmon.store.ledger import Ledger
from rocmon.store.schema import metadata, monitors, stretches


def forget_history(store: Store, monitor: str, model: str | None) -> None:
    """Delete all that is stored of one model, or of the whole monitor."""
    with store.lease(monitor) as connection:
        if connection is None:
            raise StoreError(f'A pass of "{monitor}" is running, so nothing was deleted. Try again when it has ended.')
        ledger = Ledger(connection, monitor)
        with transaction(connection):
            for table in reversed(metadata.sorted_tables):
                # Without its stretches, the next pass reads all days, so a model comes back whole or not at all.
                if model is None or table is stretches:
                    connection.execute(table.delete().where(ledger.mine(table)))
                elif "model" in table.c:
                    connection.execute(table.delete().where(ledger.mine(table), table.c.model == model))
            ledger.note(version=monitors.c.version + 1)
