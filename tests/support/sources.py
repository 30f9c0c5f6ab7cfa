"""The same rows in every kind of source."""

import csv
import uuid
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

from tests.support.servers import execute

# How each engine spells each type.
_STANDARD = {
    "zoned": "TIMESTAMP WITH TIME ZONE",
    "naive": "TIMESTAMP",
    "date": "DATE",
    "text": "VARCHAR(100)",
    "integer": "BIGINT",
    "double": "DOUBLE PRECISION",
    "single": "REAL",
    "decimal": "DECIMAL(38, 20)",
    "boolean": "BOOLEAN",
}
TYPES = {
    "sqlite": _STANDARD | {"decimal": "NUMERIC", "bytes": "BLOB"},
    "postgresql": _STANDARD | {"bit": "BIT(1)", "enum": "answer", "bytes": "BYTEA"},
    "mariadb": _STANDARD
    | {"zoned": "TIMESTAMP(6) NULL", "naive": "DATETIME(6)", "single": "FLOAT", "bit": "BIT(1)"}
    | {"enum": "ENUM('yes', 'no')", "bytes": "BINARY(16)"},
    "duckdb": _STANDARD | {"bit": "BIT", "enum": "ENUM('yes', 'no')", "bytes": "BLOB"},
    "trino": _STANDARD | {"zoned": "TIMESTAMP(6) WITH TIME ZONE", "naive": "TIMESTAMP(6)"},
    "clickhouse": {
        name: f"Nullable({spelling})"
        for name, spelling in {
            "zoned": "DateTime64(6, 'Asia/Tokyo')",
            "date": "Date32",
            "text": "String",
            "integer": "Int64",
            "double": "Float64",
            "single": "Float32",
            "decimal": "Decimal(38, 20)",
            "boolean": "Bool",
            "bytes": "FixedString(16)",
            "enum": "Enum('yes' = 5, 'no' = 7)",
        }.items()
    },
    "parquet": {
        "zoned": pa.timestamp("us", "Asia/Tokyo"),
        "naive": pa.timestamp("ms"),
        "date": pa.date32(),
        "text": pa.string(),
        "integer": pa.int64(),
        "double": pa.float64(),
        "single": pa.float32(),
        "decimal": pa.decimal128(38, 20),
        "boolean": pa.bool_(),
        "bytes": pa.uuid(),
        "enum": pa.dictionary(pa.int8(), pa.string()),
    },
    "csv": dict.fromkeys(_STANDARD),
}


@dataclass
class Database:
    kind: str
    url: str

    def run(self, *statements):
        before = ["SET time_zone = '+00:00', sql_mode = 'ANSI_QUOTES'"] if self.kind == "mariadb" else []
        return execute(self.url, *before, *statements)

    def load(self, columns, rows, table=None):
        """Create a table from the types of its columns, and return the keys of a monitor that reads it."""
        table = table or f"t_{uuid.uuid4().hex[:8]}"
        quoted = ".".join(f'"{part}"' for part in table.split("."))
        spelled = ", ".join(f'"{name}" {TYPES[self.kind][kind]}' for name, kind in columns.items())
        if self.kind == "postgresql" and "enum" in columns.values():
            self.run("CREATE TYPE answer AS ENUM ('yes', 'no')")
        engine = " ENGINE = MergeTree ORDER BY tuple()" if self.kind == "clickhouse" else ""
        self.run(f"CREATE TABLE {quoted} ({spelled}){engine}")
        self.add(quoted, columns, rows)
        return {"source": self.url, "table": table}

    def add(self, table, columns, rows):
        values = [f"({', '.join(map(self.literal, row, columns.values(), strict=True))})" for row in rows]
        batches = [", ".join(values[start : start + 1000]) for start in range(0, len(values), 1000)]
        if batches:
            self.run(*(f"INSERT INTO {table} VALUES {batch}" for batch in batches))

    def literal(self, value, kind):
        is_odd = isinstance(value, float) and not abs(value) < float("inf")
        if value is None or (is_odd and self.kind in {"mariadb", "sqlite"}):
            return "9e999" if self.kind == "sqlite" and value == float("inf") else "NULL"
        if kind == "bit":
            return f"'{value}'" if self.kind == "duckdb" else f"B'{value}'"
        if kind == "bytes":
            spelling = {"postgresql": "decode('{}', 'hex')", "sqlite": "X'{}'"}.get(self.kind, "unhex('{}')")
            return spelling.format(value.hex())
        if kind == "single" and self.kind == "sqlite":
            value = pa.scalar(value, pa.float32()).as_py()
        if isinstance(value, datetime) and value.tzinfo and self.kind in {"mariadb", "clickhouse"}:
            value = value.astimezone(UTC).replace(tzinfo=None)
            if self.kind == "clickhouse":
                return f"toDateTime64('{value}', 6, 'UTC')"
        if self.kind == "trino" and kind in {"zoned", "naive", "date", "double", "single", "decimal"}:
            text = str(value).replace("nan", "NaN").replace("inf", "Infinity")
            return f"CAST('{text}' AS {TYPES['trino'][kind]})"
        if isinstance(value, str | date) or is_odd or (kind == "decimal" and self.kind == "clickhouse"):
            return "'{}'".format(str(value).replace("'", "''"))
        return str(value)


@dataclass
class Files:
    kind: str
    folder: object

    def load(self, columns, rows, table=None):
        path = self.folder / f"{table or uuid.uuid4().hex[:8]}.{self.kind}"
        if self.kind == "csv":
            with path.open("w", newline="") as file:
                csv.writer(file).writerows([columns, *rows])
        else:
            arrays = [
                pa.array(
                    [Decimal(str(row[place])) if kind == "decimal" else row[place] for row in rows],
                    TYPES["parquet"][kind],
                )
                for place, kind in enumerate(columns.values())
            ]
            pq.write_table(pa.table(arrays, names=list(columns)), path)
        return {"source": str(path), "table": None}
