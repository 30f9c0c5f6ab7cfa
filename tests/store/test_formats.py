"""Stores of every released format open whole. `python -m tests.store.test_formats` dumps the present one."""

import gzip
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from rocmon.store.schema import VERSION_TABLE, metadata
from tests.store.test_database import PUBLIC
from tests.support.alerting import days, falling, morning, watch
from tests.support.project import Project
from tests.support.servers import Postgres, free_port

FORMATS = Path(__file__).with_name("formats")
DUMPS = sorted(path.name for path in FORMATS.glob("*.sql.gz"))
SETTINGS = {"model": "model", "segments": ["region"]}


def public_rows(project):
    return {name: project.query(f"SELECT * FROM rocmon_{name}") for name in PUBLIC}


@pytest.mark.parametrize("name", DUMPS)
def test_store_upgrades_whole_and_its_history_needs_no_source(tmp_path, request, name):
    script = gzip.decompress((FORMATS / name).read_bytes()).decode()
    project = Project(tmp_path, request.getfixturevalue("postgres").new_database() if "postgresql" in name else None)
    if "postgresql" in name:
        with psycopg.connect(project.store) as connection:
            connection.execute(script)
    else:
        with closing(sqlite3.connect(tmp_path / "rocmon.db")) as connection:
            connection.executescript(script)
    before = public_rows(project)
    assert project.cli("migrate").returncode == 0
    for view, rows in public_rows(project).items():
        kept = ({column: row[column] for column in before[view][0]} for row in rows)
        assert sorted(map(str, kept)) == sorted(map(str, before[view]))

    project.configure(**SETTINGS, threshold=0.2).run(morning(40))
    january = project.windows("month")[0]
    assert [january[column] for column in ("held", "tp", "fp", "fn", "tn")] == [True, 27 * 20, 27 * 2, 0, 27 * 18]


def test_present_format_has_its_dumps(project):
    project.run()
    assert set(dump_names(project)) <= set(DUMPS)


def dump_names(project):
    (row,) = project.query(f"SELECT version_num FROM {VERSION_TABLE}")
    return [f"{row['version_num']}.{kind}.sql.gz" for kind in ("sqlite", "postgresql")]


def populate(project):
    """With a row in every table, but for the one that only a killed pass leaves rows in."""
    many = [{"ts": "2026-02-01 12:00", "model": "b", "score": at / 9000, "label": at % 3 == 0} for at in range(9000)]
    project.insert(falling(model="a", region="north") + days([35], labelled=False, model="a") + many)
    watch(project.configure(**SETTINGS), notify=[f"json://127.0.0.1:{free_port()}"]).run(morning(36))
    project.change("UPDATE predictions SET label = 0 WHERE model = 'b' AND score = 0")
    project.run(morning(37))
    empty = [table for table in metadata.tables if not project.query(f"SELECT * FROM {table}")]
    assert empty == ["rocmon_internal_unpublished"], empty
    return project


def write_dumps(folder, postgres):
    project = populate(Project(folder / "sqlite"))
    with closing(sqlite3.connect(project.folder / "rocmon.db")) as connection:
        scripts = [list(connection.iterdump())]
    store = populate(Project(folder / "postgresql", postgres.new_database())).store
    dump = subprocess.check_output([postgres.command[0].with_name("pg_dump"), "--inserts", "--no-owner", store])
    # Commands for psql are no SQL.
    scripts.append([line for line in dump.decode().splitlines() if not line.startswith("\\")])
    for name, lines in zip(dump_names(project), scripts, strict=True):
        (FORMATS / name).write_bytes(gzip.compress("\n".join(lines).encode(), mtime=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, Postgres.running() as server:
        write_dumps(Path(temporary), server)
