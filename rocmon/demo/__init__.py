"""A year of real flights, set up as an ordinary source and configuration."""

import csv
import gzip
import sqlite3
from contextlib import closing
from importlib import resources
from pathlib import Path

from rocmon.errors import ConfigError

FLIGHTS = resources.files(__name__) / "flights_2013_scores.csv.gz"

_TABLE = """
    CREATE TABLE flights (
        scheduled_departure TEXT, carrier TEXT, flight INTEGER, origin TEXT,
        delayed INTEGER, schedule REAL, weather REAL, live REAL
    );
    CREATE INDEX flights_by_departure ON flights (scheduled_departure);
"""


def write_demo(folder: Path) -> Path:
    """Write the database and the configuration, and return the latter's path. Files that are there stay."""
    config, database = folder / "rocmon.toml", folder / "flights.db"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not database.exists():
            _load_flights(database)
        if not config.exists():
            config.write_bytes((resources.files(__name__) / "demo.toml").read_bytes())
    except (OSError, sqlite3.Error) as error:
        raise ConfigError(f"Cannot write the demo to {folder}: {error}. Choose another place with --dir.") from None
    return config


def _load_flights(database: Path) -> None:
    unfinished = database.with_suffix(".partial")
    unfinished.unlink(missing_ok=True)
    _header, *rows = csv.reader(gzip.decompress(FLIGHTS.read_bytes()).decode().splitlines())
    with closing(sqlite3.connect(unfinished)) as connection, connection:
        connection.executescript(_TABLE)
        flights = [(*row[:4], row[4] or None, *map(float, row[5:])) for row in rows]
        connection.executemany("INSERT INTO flights VALUES (?, ?, ?, ?, ?, ?, ?, ?)", flights)
    unfinished.replace(database)
