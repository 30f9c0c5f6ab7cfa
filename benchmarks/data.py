"""Seeded predictions, loaded into each kind of source."""

import io
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import psycopg
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

DAY = 86400
_PART_ROWS = 1_000_000


@dataclass(frozen=True)
class Shape:
    """Rows in order of time, spread evenly over whole days up to last midnight."""

    rows: int = 10_000_000
    days: int = 90
    models: int = 4
    regions: int = 5
    prevalence: float = 0.1
    decimals: int | None = None
    first_id: int = 0
    days_ago: int = 0

    def next_day(self) -> Shape:
        return replace(self, rows=self.rows // self.days, days=1, first_id=self.rows, days_ago=-1)

    def parts(self) -> Iterator[pa.Table]:
        start = (int(time.time()) // DAY - self.days_ago - self.days) * DAY
        rng = np.random.default_rng(self.first_id)

        def names(prefix: str, count: int, size: int) -> pa.Array:
            return pa.array([f"{prefix}_{number}" for number in range(count)]).take(rng.integers(0, count, size))

        for first in range(0, self.rows, _PART_ROWS):
            ids = np.arange(first, min(first + _PART_ROWS, self.rows))
            labels = (rng.random(len(ids)) < self.prevalence).astype(np.int32)
            scores = 1 / (1 + np.exp(1 - rng.normal(1.5 * labels)))
            yield pa.table(
                {
                    "id": ids + self.first_id,
                    "ts": pa.array(start + ids * self.days * DAY // self.rows, pa.timestamp("s")),
                    "model": names("model", self.models, len(ids)),
                    "region": names("region", self.regions, len(ids)),
                    "score": scores if self.decimals is None else scores.round(self.decimals),
                    "label": labels,
                }
            )


def _table(time_type: str) -> str:
    columns = f"id BIGINT, ts {time_type}, model VARCHAR(20), region VARCHAR(20), score DOUBLE PRECISION, label INTEGER"
    return f"CREATE TABLE IF NOT EXISTS predictions ({columns})"


INDEX = "CREATE INDEX IF NOT EXISTS predictions_by_time ON predictions (ts)"


def load_postgresql(url: str, shape: Shape) -> str:
    with psycopg.connect(url, autocommit=True, options="-c timezone=UTC") as connection:
        connection.execute(_table("timestamptz"))
        with connection.cursor().copy("COPY predictions FROM STDIN (FORMAT csv)") as copy:
            for part in shape.parts():
                pa.csv.write_csv(part, text := io.BytesIO(), pa.csv.WriteOptions(include_header=False))
                copy.write(text.getvalue())
        for statement in INDEX, "VACUUM ANALYZE predictions", "CHECKPOINT":
            connection.execute(statement)
    return url


def _rows(shape: Shape) -> Iterator[list[tuple[object, ...]]]:
    for part in shape.parts():
        columns = part.set_column(1, "ts", pc.cast(part["ts"], pa.string())).to_pydict().values()
        yield list(zip(*columns, strict=True))


def load_sqlite(path: Path, shape: Shape) -> str:
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(_table("TEXT"))
        for rows in _rows(shape):
            connection.executemany("INSERT INTO predictions VALUES (?, ?, ?, ?, ?, ?)", rows)
        connection.execute(INDEX)
    return f"sqlite:///{path}"


def load_mariadb(url: str, shape: Shape) -> str:
    import sqlalchemy as sa

    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql(_table("DATETIME"))
        for rows in _rows(shape):
            connection.exec_driver_sql("INSERT INTO predictions VALUES (%s, %s, %s, %s, %s, %s)", rows)
        connection.exec_driver_sql(INDEX)
    return url


def write_file(path: Path, shape: Shape) -> str:
    """CSV or Parquet, by the path's ending."""
    write = pa.csv.write_csv if path.suffix == ".csv" else pa.parquet.write_table
    write(pa.concat_tables(shape.parts()), path)
    return str(path)


def load_duckdb(path: Path, shape: Shape) -> str:
    import duckdb

    with duckdb.connect(path) as connection:
        connection.from_arrow(pa.concat_tables(shape.parts())).create("predictions")
    return f"duckdb:///{path}"


def load_clickhouse(folder: Path, shape: Shape) -> str:
    from chdb.session import Session

    file = write_file(folder.with_suffix(".parquet"), shape)
    with Session(str(folder)) as session:
        table = "predictions ENGINE = MergeTree ORDER BY ts SETTINGS allow_nullable_key = 1"
        session.query(f"CREATE TABLE {table} AS SELECT * FROM file('{file}')")
    return f"clickhousedb://?interface=chdb&path={folder}"
