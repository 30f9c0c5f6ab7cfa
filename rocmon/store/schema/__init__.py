"""The store's tables. Only the migrations create them, and the public views over them."""

from rocmon.store.schema.alerts import alerts, health, outbox
from rocmon.store.schema.estimates import estimates
from rocmon.store.schema.ledger import base_windows, monitors, readings, stretches, tallies, unpublished
from rocmon.store.schema.parts import metadata
from rocmon.store.schema.results import FORMER, METRICS_COLUMNS, curves, models, revisions, runs, sketches, windows

__all__ = [
    "BY_WINDOW",
    "FORMER",
    "METRICS_COLUMNS",
    "VERSION_TABLE",
    "WHOLE",
    "alerts",
    "base_windows",
    "curves",
    "estimates",
    "health",
    "metadata",
    "models",
    "monitors",
    "outbox",
    "readings",
    "revisions",
    "runs",
    "sketches",
    "stretches",
    "tallies",
    "unpublished",
    "windows",
]

VERSION_TABLE = "rocmon_internal_version"
WHOLE = ""
"""Stands for the segment and its value where a row is about the whole model."""

BY_WINDOW = (windows, curves, sketches, estimates)
"""The tables whose rows go when their window is published again."""
