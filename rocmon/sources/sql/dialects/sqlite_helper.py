"""A process that answers each SQLite query on standard input with an Arrow stream, then a newline.

ADBC brings its own copy of SQLite. Two copies in one process undo each other's file locks, which can corrupt
a database that the process also writes, and ADBC cannot interrupt a query. A process of its own solves both.
"""

import json
import os
import sys
import threading

import adbc_driver_manager as adbc
import adbc_driver_sqlite
import pyarrow as pa


def answer(uri: str, busy_timeout_ms: int, query: str) -> None:
    with (
        adbc_driver_sqlite.connect(uri) as database,
        adbc.AdbcConnection(database) as connection,
        adbc.AdbcStatement(connection) as statement,
    ):
        statement.set_sql_query(f"PRAGMA busy_timeout = {min(busy_timeout_ms, 2**31 - 1)}")
        statement.execute_update()
        statement.set_options(**{adbc_driver_sqlite.StatementOptions.BATCH_ROWS.value: "65536"})
        statement.set_sql_query(query)
        with (
            pa.RecordBatchReader.from_stream(statement.execute_query()[0]) as batches,
            pa.ipc.new_stream(sys.stdout.buffer, batches.schema) as writer,
        ):
            while batch := next(batches, None):
                writer.write_batch(batch)
    sys.stdout.buffer.write(b"\n")
    sys.stdout.buffer.flush()


def fail(failure: threading.ExceptHookArgs) -> None:
    print(failure.exc_value, file=sys.stderr, flush=True)
    os._exit(1)


if __name__ == "__main__":
    threading.excepthook = fail
    # Queries run beside this loop, so that the process ends with its parent even if one hangs.
    for request in sys.stdin.buffer:
        threading.Thread(target=answer, args=json.loads(request)).start()
    os._exit(0)
