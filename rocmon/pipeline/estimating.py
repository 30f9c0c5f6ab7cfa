"""Estimates for the windows that lack them."""

from rocmon.config import Monitor
from rocmon.store.ledger import Ledger


def estimate(ledger: Ledger, monitor: Monitor, now: int) -> None:
    pass
