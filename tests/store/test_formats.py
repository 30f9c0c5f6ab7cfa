"""Stores of every released format open whole. `python -m tests.store.test_formats` dumps the present one."""

import gzip
import re
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import psycopg
import pytest

from rocmon.notify.channels import Channel
from rocmon.store.database import VERSION_TABLE
from rocmon.store.table import metadata
from tests.store.test_database import PUBLIC
from tests.support.alerting import alerts, date, days, falling, morning, outbox, watch
from tests.support.channels import webhook
from tests.support.project import Project, picked
from tests.support.servers import Postgres, execute, free_port

FORMATS = Path(__file__).with_name("formats")
DUMPS = sorted(path.name for path in FORMATS.glob("*.sql.gz"))
SETTINGS = {"model": "model", "segments": ["region"]}


def public_rows(project):
    return {name: project.query(f"SELECT * FROM rocmon_{name}") for name in PUBLIC}


def restored(tmp_path, request, name, channel=""):
    """A project whose store is a dump's."""
    script = gzip.decompress((FORMATS / name).read_bytes()).decode().replace("CHANNEL_DIGEST", channel)
    project = Project(tmp_path, request.getfixturevalue("postgres").new_database() if "postgresql" in name else None)
    if "postgresql" in name:
        with psycopg.connect(project.store) as connection:
            connection.execute(script)
    else:
        with closing(sqlite3.connect(tmp_path / "rocmon.db")) as connection:
            connection.executescript(script)
    return project


@pytest.mark.parametrize("name", DUMPS)
def test_store_upgrades_whole_and_its_history_needs_no_source(tmp_path, request, name):
    project = restored(tmp_path, request, name)
    execute(project.store, "CREATE VIEW my_own AS SELECT model, auc FROM rocmon_metrics")
    before = public_rows(project)
    assert project.cli("migrate").returncode == 0
    for view, rows in public_rows(project).items():
        kept = ({column: row[column] for column in before[view][0]} for row in rows)
        assert sorted(map(str, kept)) == sorted(map(str, before[view]))
    assert len(project.query("SELECT * FROM my_own")) == len(before["metrics"])

    project.configure(**SETTINGS, threshold=0.2).run(morning(40))
    january = project.windows("month")[0]
    relabelled = 2 * ("in_service" in name)
    expected = {"held": True, "tp": 27 * 20 + relabelled, "fp": 27 * 2 - relabelled, "fn": 0, "tn": 27 * 18}
    assert picked(january, expected) == expected


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_store_in_service_goes_on_where_it_was_and_sends_nothing_twice(tmp_path, request, kind):
    """Its first ten days are held, a's alert was sent, b's was refused, and its last pass was cut short."""
    with webhook() as hook:
        project = restored(tmp_path, request, f"0001.in_service.{kind}.sql.gz", Channel(hook.url, "").digest)
        for model, region, first_bad, end in ("a", "north", 30, 41), ("b", "south", 35, 40):
            project.insert(days(range(10, first_bad), model=model, region=region))
            project.insert(days(range(first_bad, end), caught=6, model=model, region=region))
        project.change(f"UPDATE predictions SET label = 1 WHERE ts LIKE '{date(20)}%' AND score = 0.6")
        before, raised = public_rows(project), alerts(project, "id", "model", "state", "raised_at")
        held = project.windows(where="held")
        assert (len(held), len(outbox(project)), [row[2] for row in raised]) == (20, 1, ["firing"] * 2)
        assert before["revisions"]

        watch(project.configure(**SETTINGS), notify=[hook.url])
        for hours in 13, 14:
            project.run(morning(40) + timedelta(hours=hours))
        assert [message["title"] for message in hook.messages] == ["rocmon alert: m, b: Sensitivity fell"]
    assert not outbox(project)
    assert alerts(project, "id", "model", "state", "raised_at") == raised
    assert public_rows(project)["revisions"] == before["revisions"]
    assert [row | {"computed_at": 0} for row in project.windows(where="held")] == [
        row
        | {"computed_at": 0}
        | {name: pytest.approx(x, abs=1e-12) for name, x in row.items() if isinstance(x, float)}
        for row in held
    ]
    assert len(project.windows()) == 41 + 40


@pytest.mark.parametrize(("rows_left", "wanted"), [(36, (False, 36)), (20, (True, 40))])
def test_window_held_by_format_0001_follows_a_source_that_has_most_of_it(tmp_path, request, rows_left, wanted):
    project = restored(tmp_path, request, "0001.in_service.sqlite.sql.gz").configure(**SETTINGS)
    for model, region in ("a", "north"), ("b", "south"):
        project.insert(row for day in range(30) for row in days([day], model=model, region=region)[:rows_left])
    for hours in 13, 20:
        project.run(morning(40) + timedelta(hours=hours))
    # On the oldest day, a purge cannot be ruled out.
    found = project.windows(where=f"window_date < '{date(10)}'")
    assert [(row["held"], row["n"]) for row in found] == [(True, 40), *[wanted] * 9] * 2


def test_account_that_could_read_a_postgresql_store_still_can(tmp_path, request):
    project, role = restored(tmp_path, request, "0001.postgresql.sql.gz"), f"reader_{free_port()}"
    execute(project.store, f"CREATE ROLE {role} LOGIN", f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role}")
    assert project.cli("migrate").returncode == 0
    assert execute(
        project.store.replace("postgres@", f"{role}@"), *(f"SELECT count(*) FROM {name}" for name in metadata.tables)
    )


def test_each_released_format_has_its_dumps():
    changelog = FORMATS.parents[2].joinpath("CHANGELOG.md").read_text()
    released = re.findall(
        r"store format is `(\d+)`", changelog[re.search(r"^## \d", changelog, re.MULTILINE).start() :]
    )
    assert released
    assert {f"{each}.{kind}.sql.gz" for each in released for kind in ("sqlite", "postgresql")} <= set(DUMPS)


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
    assert empty == ["rocmon_internal_stale"], empty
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
