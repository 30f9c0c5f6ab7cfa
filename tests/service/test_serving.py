import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.project import BASE, Project, fetch, rows_on
from tests.support.servers import execute, free_port, wait_for

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


def test_new_rows_and_late_labels_appear_on_schedule_without_duplicates(each_store):
    project = each_store.insert(rows_on("2026-03-04", [*BASE, (0.9, None)])).configure(every="0.2s")
    with project.serving():
        wait_for(project.windows)
        project.insert(rows_on("2026-03-05")).change("UPDATE predictions SET label = 1 WHERE label IS NULL")
        wait_for(lambda: [(row["n"], row["tp"]) for row in project.windows()] == [(9, 3), (8, 2)])


def test_first_pass_runs_at_once_whatever_the_schedule_and_logs_one_json_line(project):
    project.insert(rows_on("2026-03-04")).configure(every="@yearly")
    with project.serving("--no-dashboard", "--log-format", "json") as service:
        wait_for(lambda: "rows_read" in service.log)
    (entry,) = [entry for entry in map(json.loads, service.log.splitlines()) if "outcome" in entry]
    assert (entry["level"], entry["monitor"], entry["outcome"], entry["rows_read"]) == ("info", "m", "ok", 8)


@pytest.mark.parametrize(("number", "code"), [(signal.SIGKILL, -9), (signal.SIGTERM, 0)])
@pytest.mark.slow
def test_service_fails_when_its_worker_is_ended(project, number, code):
    with project.serving("--no-dashboard") as service:
        wait_for(lambda: "read 0 rows" in service.log)
        os.kill(service.worker_pid, number)
        assert service.process.wait(10) == 1
    assert f"scheduler's process ended with code {code}" in service.log


def test_worker_ends_with_a_service_that_is_killed(project):
    with project.serving("--no-dashboard") as service:
        wait_for(lambda: "read 0 rows" in service.log)
        status = Path(f"/proc/{service.worker_pid}/status")
        service.process.kill()
        wait_for(lambda: not status.exists() or "zombie" in status.read_text(), 10, ignoring=OSError)


@pytest.mark.slow
def test_service_follows_an_edit_and_outlives_bad_ones(project):
    project.insert(rows_on("2026-03-04")).configure(every="@yearly")
    with project.serving("--no-dashboard") as service:
        wait_for(project.windows)
        project.configure(treshold=0.85)
        wait_for(lambda: 'Did you mean "threshold"? The last good configuration goes on.' in service.log)
        project.path.unlink()
        wait_for(lambda: "does not exist" in service.log)
        assert (service.get("/healthz")[0], service.get("/metrics")[0]) == (200, 200)

        project.other_monitors["added"], project.dashboard = project.monitor.copy(), {"password": "open sesame"}
        del project.other_monitors["added"]["treshold"]
        project.configure(treshold=None, threshold=0.85)
        wait_for(lambda: {(row["monitor"], row["tp"]) for row in project.windows()} == {("m", 1), ("added", 2)})
        assert (service.get("/healthz")[0], service.get("/metrics")[0]) == (200, 401)
        assert service.log.count("goes on") == 2
    assert service.process.returncode == 0


def test_edit_to_a_store_that_cannot_be_opened_is_not_followed(project):
    with project.insert(rows_on("2026-03-04")).configure(every="0.2s").serving("--no-dashboard") as service:
        good, project.store = project.store, "sqlite:///absent/rocmon.db"
        project.configure()
        wait_for(lambda: "The last good configuration goes on" in service.log)
        project.insert(rows_on("2026-03-05")).store = good
        wait_for(lambda: len(project.windows()) == 2)


def test_example_host_runs_the_jobs_and_mounts_the_dashboard_beside_its_own_tables(tmp_path, postgres):
    project, port = Project(tmp_path, postgres.new_database()).insert(rows_on("2026-03-04")), free_port()
    execute(project.store, "CREATE TABLE users AS SELECT 1 AS id")
    command = [sys.executable, "-m", "flask", "--app", EXAMPLES / "flask_host.py", "run", "--port", str(port)]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}) as host:
        try:
            url = f"http://127.0.0.1:{port}"
            wait_for(lambda: "rocmon_auc{" in fetch(f"{url}/monitoring/metrics")[1], ignoring=OSError)
            assert "How the models are doing" in fetch(url)[1]
            assert '"/monitoring/_dash-component-suites/' in fetch(f"{url}/monitoring")[1]
        finally:
            host.terminate()
    assert project.query("SELECT * FROM users") == [{"id": 1}]
