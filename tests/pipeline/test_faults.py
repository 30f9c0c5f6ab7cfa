"""Crashes, restarts, hangs and a full disk, with real processes and servers."""

import multiprocessing
import os
import random
import shutil
import signal
import sys
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

import rocmon
from rocmon.parallel import in_background
from rocmon.pipeline.progress import Progress
from rocmon.pipeline.publish import step as publish
from rocmon.pipeline.read import plan
from rocmon.pipeline.run import run_pass
from rocmon.sources.sql.dialects import sqlite
from rocmon.store import Store
from tests.support.project import NOW, Project, rows_on
from tests.support.servers import Postgres, execute, free_port, wait_for
from tests.support.sources import Database

pytestmark = pytest.mark.slow

ENDLESS = "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c) SELECT max(i) FROM c"
CHILDREN = multiprocessing.get_context("forkserver")
CHILDREN.set_forkserver_preload(["rocmon.api", "rocmon.sources.database_source", "psycopg", "pandas", "pytest"])


def traffic(seed, size=3000):
    rng = random.Random(seed)
    return [
        {"ts": f"{NOW - timedelta(days=40 * rng.random()):%Y-%m-%d %H:%M:%S}", "score": rng.random()}
        | {"label": rng.choice([0, 0, 1]), "model": rng.choice("ab"), "region": rng.choice("ns")}
        for _ in range(size)
    ]


def published(project):
    figures = "model, grain, window_start, status, n, tp, fp, fn, tn, auc"
    return [
        project.query(f"SELECT {figures} FROM rocmon_metrics ORDER BY 1, 2, 3"),
        project.query(f"SELECT {figures}, segment_value FROM rocmon_segment_metrics ORDER BY 1, 2, 3, 11"),
        project.query("SELECT count(*) FROM rocmon_roc_points"),
        project.query("SELECT model, grain, window_start, n FROM rocmon_revisions ORDER BY 1, 2, 3"),
    ]


def pass_in_small_steps(path, started):
    plan.BATCH_ROWS, publish._TRANSACTION_WEIGHT = 800, 1
    started.set()
    assert rocmon.run(path, now=NOW)[0].outcome == "ok"


def run_child(project, kill_after=None):
    """How long the pass ran."""
    child = CHILDREN.Process(target=pass_in_small_steps, args=[project.path, started := CHILDREN.Event()])
    child.start()
    started.wait()
    began = time.monotonic()
    child.join(kill_after)
    child.kill()
    child.join()
    return time.monotonic() - began, child.exitcode


@pytest.mark.parametrize(("store", "kills"), [("sqlite", 20), ("sqlite", 21), ("postgresql", 12)])
def test_pass_killed_at_random_moments_leaves_whole_models_and_is_made_good(request, tmp_path, store, kills):
    server = request.getfixturevalue("postgres") if store == "postgresql" else None
    project = Project(tmp_path, server and server.new_database()).configure(model="model", segments=["region"])
    project.insert(traffic(0)).run()
    project.insert(traffic(1))
    template, before = project.store, published(project)

    def restore(number):
        if server:
            execute(server.url(), f"CREATE DATABASE copy_{number} TEMPLATE {template.rpartition('/')[2]}")
        project.store = server.url(f"copy_{number}") if server else f"sqlite:///{tmp_path}/{number}.db"
        if not server:
            shutil.copy(tmp_path / "rocmon.db", tmp_path / f"{number}.db")
        project.configure()

    def of_model(tables, model):
        return [[row for row in table if row.get("model") == model] for table in tables]

    restore("undisturbed")
    duration, _ = run_child(project)
    after, rng, killed = published(project), random.Random(kills), 0
    for attempt in range(10 * kills):
        restore(attempt)
        if run_child(project, rng.uniform(0, duration))[1] != -signal.SIGKILL:
            continue
        for model in "ab":
            assert of_model(published(project), model) in (of_model(before, model), of_model(after, model))
        wait_for(lambda: project.attempt().outcome == "ok")  # The server takes a moment to notice the death.
        assert published(project) == after
        if (killed := killed + 1) == kills:
            break
    assert killed == kills


def test_two_services_on_one_new_store_write_each_window_once(each_store):
    project = each_store.insert(traffic(0, 500)).configure(every="0.1s")
    with project.serving("--no-dashboard") as first, project.serving("--no-dashboard") as second:
        for total in 1000, 1500:
            project.insert(traffic(total, 500))
            wait_for(lambda total=total: sum(row["n"] for row in project.windows()) == total)
        first.process.kill()
        project.insert(traffic(3, 500))
        wait_for(lambda: sum(row["n"] for row in project.windows("month")) == 2000)
        assert "error" not in first.log + second.log


def test_second_pass_of_a_monitor_steps_aside(each_store):
    each_store.run()
    with closing(Store.of(rocmon.load_config(each_store.path))) as store, store.lease("m"):
        assert each_store.attempt().outcome == "busy"
    assert each_store.attempt().outcome == "ok"


@pytest.mark.parametrize("role", ["source", "store"])
def test_database_that_crashes_mid_pass_fails_it_and_the_next_pass_makes_it_good(tmp_path, monkeypatch, role):
    monkeypatch.setattr(plan, "BATCH_ROWS", 100)
    rows = traffic(0, 1500)
    with Postgres.running() as server:
        project = Project(tmp_path, server.url() if role == "store" else None).insert(rows)
        if role == "source":
            table = [(row["ts"], row["score"], row["label"]) for row in rows]
            columns = {"ts": "naive", "score": "double", "label": "integer"}
            project.configure(**Database("postgresql", server.url()).load(columns, table))
        config = rocmon.load_config(project.path)

        def crash_once(stage, done, total):
            if done and server.process.poll() is None:
                server.stop()

        with closing(Store.of(config)) as store:
            failed = run_pass(config, store, "m", NOW, Progress(crash_once))
            assert (failed.outcome, f"127.0.0.1:{server.port}" in failed.error) == ("failed", True)
            server.start()
            assert run_pass(config, store, "m", NOW, Progress()).outcome == "ok"
        assert sum(row["n"] for row in project.windows("month")) == 1500


def test_service_outlives_a_restart_of_its_store_and_source(tmp_path):
    with Postgres.running() as server:
        project, source = Project(tmp_path, server.url()), Database("postgresql", server.url())
        columns, row = {"ts": "zoned", "score": "double", "label": "integer"}, (NOW, 0.5, 1)
        project.configure(**source.load(columns, [row], "predictions"), every="0.2s")
        with project.serving("--no-dashboard") as service:
            wait_for(project.windows)
            server.stop()
            wait_for(lambda: "Check that the database is up" in service.log)
            server.start()
            source.add("predictions", columns, [row])
            wait_for(lambda: project.windows()[0]["n"] == 2)
            assert "Traceback" not in service.log


@pytest.mark.parametrize("engine", ["sqlite", "sqlite-arrow", "postgresql", "mariadb", "duckdb"])
def test_query_that_hangs_times_out_while_other_monitors_go_on(request, project, monkeypatch, engine):
    hang = {
        "postgresql": "SELECT 1 FROM pg_sleep(600)",
        "mariadb": "SELECT count(*) FROM seq_1_to_100000000000 WHERE seq % 7 > 5",
        "duckdb": "SELECT max(hash(range)) FROM range(100000000000000)",
    }.get(engine, ENDLESS)
    if engine in {"postgresql", "mariadb"}:
        url = request.getfixturevalue(engine.removesuffix("ql")).new_database()
    else:
        url = f"{engine.removesuffix('-arrow')}:///{project.folder}/hanging.db"
    monkeypatch.setattr(sqlite, "ARROW_FROM_ROWS", 0 if engine == "sqlite-arrow" else 10**9)
    keys = Database(engine.removesuffix("-arrow"), url).load({"ts": "naive"}, [(datetime(2026, 1, 1),)])
    query = f"SELECT ts, ({hang}) AS score, 1 AS label FROM {keys['table']}"
    project.other_monitors["healthy"] = project.monitor
    project.insert(rows_on("2026-01-01")).configure(source=url, table=None, query=query, timeout="1s")
    hung, healthy = rocmon.run(project.path)
    assert (
        hung.error == "rocmon.toml, monitors.m.timeout: a query took over 1 s. Raise timeout, or index the time column."
    )
    assert healthy.outcome == "ok"
    assert project.query("SELECT error FROM rocmon_runs WHERE monitor = 'm'") == [{"error": hung.error}]


def test_server_that_stops_answering_is_given_up_on(project, postgres):
    url = postgres.new_database()
    query = "SELECT now() AS ts, 0.5 AS score, 1 AS label FROM pg_sleep(600)"
    config = rocmon.load_config(project.configure(source=url, table=None, query=query, timeout="2s").path)
    result = in_background(rocmon.run, config)
    sleeping = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
    ((backend,),) = wait_for(lambda: execute(url, sleeping))
    os.kill(backend, signal.SIGSTOP)
    try:
        assert "took over 2 s" in result.result(60)[0].error
    finally:
        os.kill(backend, signal.SIGCONT)


def test_unreachable_database_is_one_message_and_changes_no_window(project):
    project.insert(rows_on("2026-01-01")).run()
    before = project.windows()
    result = project.configure(source=f"postgres://me:hunter2@127.0.0.1:{free_port()}/db").cli("run")
    assert result.returncode == 1
    assert result.stderr.startswith("rocmon.toml, monitors.m.source: cannot connect to postgresql://me:***@127.0.0.1")
    assert (result.stderr.count("\n"), project.windows()) == (1, before)


@pytest.mark.skipif(sys.platform != "linux", reason="changes the limits of another process")
def test_service_says_when_it_cannot_write_and_recovers_once_it_can(project):
    import resource

    project.insert(traffic(0, 500)).configure(every="0.2s")
    with project.serving("--no-dashboard") as service:
        before = wait_for(project.windows)
        # To the process, a limit on the size of files is a full disk.
        resource.prlimit(service.worker_pid, resource.RLIMIT_FSIZE, (30_000, resource.RLIM_INFINITY))
        project.insert(traffic(1, 5000))
        wait_for(lambda: "Free some disk space" in service.log)
        assert project.windows() == before
        resource.prlimit(service.worker_pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        wait_for(lambda: sum(row["n"] for row in project.windows()) == 5500)
    assert project.query("PRAGMA integrity_check") == [{"integrity_check": "ok"}]


def test_sigterm_ends_a_service_that_is_stuck_in_a_query(project):
    query = f"SELECT ts, ({ENDLESS}) AS score, label FROM predictions"
    project.insert(rows_on("2026-01-01")).configure(table=None, query=query)
    with project.serving("--no-dashboard") as service:
        wait_for(lambda: project.query("SELECT 1 FROM rocmon_internal_monitors WHERE read_fingerprint IS NOT NULL"))
        service.process.terminate()
        assert service.process.wait(20) == 0


def test_source_is_opened_read_only(project, postgres):
    url = postgres.new_database()
    execute(url, "CREATE SEQUENCE counter")
    query = f"SELECT '{datetime.now(UTC)}'::timestamptz AS ts, nextval('counter') AS score, 1 AS label"
    assert "read-only transaction" in project.configure(source=url, table=None, query=query).attempt().error
