import subprocess
import sys
from pathlib import Path

import pytest
import sqlalchemy as sa

import rocmon
from rocmon.errors import StoreError
from rocmon.store.database import VERSION_TABLE
from rocmon.store.tables.windows import METRICS_COLUMNS
from tests.support.project import Project, rows_on
from tests.support.servers import execute, free_port

CHECKOUT = Path(__file__).parents[2]
PUBLIC = {"metrics", "segment_metrics", "latest", "roc_points", "estimates", "revisions", "alerts", "runs"}


def inspected(project):
    return sa.inspect(sa.create_engine(project.store, poolclass=sa.NullPool))


def alembic(project, *arguments):
    command = [sys.executable, "-m", "alembic", "-x", f"store={project.store}", *arguments]
    return subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, check=True).stdout


def test_alembic_builds_the_schema_that_the_code_expects(each_store):
    execute(each_store.store, "CREATE TABLE unrelated (id INTEGER)")
    alembic(each_store, "upgrade", "head")
    assert "No new upgrade operations" in alembic(each_store, "check")
    assert "already up to date" in each_store.cli("migrate").stdout


def test_public_names_have_their_columns_and_all_else_is_internal(each_store):
    each_store.run()
    inspector = inspected(each_store)
    names = {*inspector.get_table_names(), *inspector.get_view_names()}
    assert {name for name in names if not name.startswith("rocmon_internal_")} == {f"rocmon_{name}" for name in PUBLIC}
    columns = {name: tuple(column["name"] for column in inspector.get_columns(f"rocmon_{name}")) for name in PUBLIC}
    assert columns["metrics"] == columns["latest"] == METRICS_COLUMNS
    assert set(columns["segment_metrics"]) == {*METRICS_COLUMNS, "segment", "segment_value"}


def test_tables_that_were_there_are_untouched(each_store):
    execute(
        each_store.store,
        "CREATE TABLE alembic_version AS SELECT 'abc' AS version_num",
        "CREATE TABLE metrics AS SELECT 7 AS x",
    )
    each_store.insert(rows_on("2026-01-01")).run()
    assert each_store.query("SELECT * FROM alembic_version, metrics") == [{"version_num": "abc", "x": 7}]


def test_migration_that_fails_leaves_nothing_behind(each_store):
    execute(each_store.store, "CREATE TABLE rocmon_latest (id INTEGER)")
    assert "rocmon_latest" in each_store.cli("migrate").stderr
    assert inspected(each_store).get_table_names() == ["rocmon_latest"]


def test_store_from_a_newer_release_is_refused_untouched(each_store):
    each_store.insert(rows_on("2026-01-01")).run()
    execute(each_store.store, f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
    each_store.insert(rows_on("2026-01-02"))
    for call in rocmon.run, rocmon.read_metrics:
        with pytest.raises(StoreError, match="written by a newer release"):
            call(each_store.path)
    assert (len(each_store.windows()), len(each_store.query("SELECT * FROM rocmon_runs"))) == (1, 1)


@pytest.mark.parametrize(
    "store", ["postgresql://me:a%25b@127.0.0.1:{port}/db", "sqlite:///absent/x.db", "sqlite:///rocmon.toml"]
)
def test_store_that_cannot_be_opened_is_one_line_with_advice(tmp_path, store):
    result = Project(tmp_path, store.format(port=free_port())).cli("run")
    assert (result.returncode, result.stderr.count("\n"), "Check that" in result.stderr) == (1, 1, True)
    assert "a%" not in result.stderr


def test_reading_does_not_create_a_store(project):
    assert "has no results yet" in project.cli("show").stderr
    assert not (project.folder / "rocmon.db").exists()


def test_postgresql_store_has_its_dead_rows_cleared_without_autovacuum(tmp_path, postgres, monkeypatch):
    monkeypatch.setattr("rocmon.store.monitor_store._PASSES_TO_VACUUM", 2)
    project = Project(tmp_path, postgres.new_database())
    for _ in range(3):
        project.insert(rows_on("2026-03-04")).run()
    counts = "SELECT vacuum_count FROM pg_stat_user_tables WHERE relname = 'rocmon_internal_windows'"
    assert project.query(counts) == [{"vacuum_count": 1}]
