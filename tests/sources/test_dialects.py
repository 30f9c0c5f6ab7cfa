"""What is particular to one engine."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import sqlalchemy as sa
from sqlalchemy.dialects import mssql, oracle

from rocmon.config import Settings
from rocmon.sources.base import find_roles
from rocmon.sources.parsing.times import Kind, TimeParser
from rocmon.sources.sql import database
from rocmon.sources.sql.dialects import dialect_for, sqlite
from rocmon.sources.sql.dialects.base import SourceDialect
from rocmon.sources.sql.statements import Statements
from rocmon.windows import Span
from tests.support.oracle import assert_agrees
from tests.support.project import BASE, BASE_RESULT, NOW, Project, rows_on
from tests.support.servers import execute
from tests.support.sources import Database

COLUMNS = {"ts": "zoned", "score": "double", "label": "integer"}


@pytest.mark.parametrize(("dialect", "table"), [(mssql, "ml.[Scores]"), (oracle, 'ml."Scores"')])
def test_dialect_without_an_adapter_gets_plain_sql_that_compiles(dialect, table):
    settings = Settings(time="ts", label="y", score="s")
    engine = dialect_for(sa.make_url(f"{dialect.dialect.name}://host/db"), 60)
    relation = database.relation(dialect.dialect(), "ml.Scores", None)
    roles = find_roles(settings, ["ts", "y", "s"], "table")
    statements = Statements(engine, relation, settings, TimeParser(settings, Kind.NAIVE), roles, {}, sliceable=True)
    (query,) = statements.reads([Span(20_000, 20_010)])
    text = " ".join(str(query.statement.compile(dialect=dialect.dialect())).split()).replace(
        " AS rocmon_source", " rocmon_source"
    )
    assert text == (
        f"SELECT ts AS rocmon_0, y AS rocmon_1, s AS rocmon_2 FROM (SELECT * FROM {table} ) rocmon_source "
        "WHERE ts >= :param_1 AND ts < :param_2"
    )


def test_plain_rows_give_the_same_result_on_a_real_server(project, postgres, monkeypatch):
    monkeypatch.setattr(database, "dialect_for", SourceDialect)
    rows = [(NOW, score, label) for score, label in BASE]
    project.configure(**Database("postgresql", postgres.new_database()).load(COLUMNS, rows)).run()
    assert_agrees(project.windows()[0], BASE_RESULT)


@pytest.mark.parametrize(
    ("url", "command"),
    [("mssql+pyodbc://host/db", "`pip install pyodbc`"), ("mysql+mysqldb://host/db", 'pip install ".[mysql]"')],
)
def test_missing_driver_gives_the_command_that_installs_it(project, url, command):
    assert command in project.configure(source=url).attempt().error


def test_missing_sqlite_file_is_not_created(project):
    assert "there is no file" in project.configure(source="sqlite:///absent.db").attempt().error
    assert not (project.folder / "absent.db").exists()


@pytest.mark.parametrize("arrow_from", [0, 10**9])
def test_sqlite_values_of_any_type_in_one_column_are_read_for_what_they_are(project, monkeypatch, arrow_from):
    monkeypatch.setattr(sqlite, "ARROW_FROM_ROWS", arrow_from)
    project.change("DROP TABLE predictions", "CREATE TABLE predictions (ts, score, label)")
    odd = [(None, None), ("junk", 1), (b"\0", 1), ("0.25", ""), (1, None)]
    project.insert(rows_on("2025-03-04", odd) + rows_on("2025-03-04", [(s, str(label)) for s, label in BASE]))
    project.insert([{"ts": 1741089600, "score": 0.5, "label": "NA"}]).run()
    assert_agrees(project.windows()[0], BASE_RESULT | {"n_rejected": 3, "n_unlabelled": 3})


def test_sqlite_file_with_odd_characters_in_its_name_is_read_and_can_hold_the_store(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "ARROW_FROM_ROWS", 0)
    project = Project(tmp_path).insert(rows_on("2025-03-04"))
    folder = tmp_path / "50% #1?"
    folder.mkdir()
    (tmp_path / "source.db").rename(folder / "source.db")
    project.store = "sqlite:///source.db"
    project.configure(source="sqlite:///source.db").path.rename(folder / "rocmon.toml")
    project.path = folder / "rocmon.toml"
    project.run()
    with closing(sqlite3.connect(folder / "source.db")) as connection:
        assert connection.execute("SELECT n FROM rocmon_metrics").fetchall() == [(8,)] * 3
        assert connection.execute("PRAGMA journal_mode").fetchall() == [("delete",)]


def test_duckdb_is_waited_for_while_a_writer_has_it_and_let_go_afterwards(project):
    source = Database("duckdb", f"duckdb:///{project.folder}/data.duckdb")
    project.configure(**source.load(COLUMNS, [(NOW, 0.5, 1)]))
    script = "import duckdb, time; held = duckdb.connect('data.duckdb'); print(flush=True); time.sleep(1)"
    with subprocess.Popen([sys.executable, "-c", script], cwd=project.folder, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        assert project.run().rows_read == 1
    subprocess.run(
        [sys.executable, "-c", script.replace("(1)", "(0)")], cwd=project.folder, check=True, capture_output=True
    )


@pytest.mark.parametrize("kind", ["timestamp", "timestamptz"])
def test_postgresqls_earliest_and_latest_times_are_placeholders(project, postgres, kind):
    times = "'2026-03-04 12:00', '294276-12-30', '4713-01-02 BC', 'infinity', NULL"
    execute(
        url := postgres.new_database(),
        f"CREATE TABLE predictions AS SELECT CAST(unnest(ARRAY[{times}]) AS {kind}) AS ts, 0.5 AS score, 1 AS label",
    )
    assert "Left out 4 rows" in str(project.configure(source=url).run().warnings[0])
    assert [row["n"] for row in project.windows()] == [1]
