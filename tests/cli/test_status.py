import re
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

import rocmon
from rocmon.service.status import assess
from rocmon.service.summary import MonitorSummary
from rocmon.store import Store
from tests.support.alerting import days, falling, morning, today, watch
from tests.support.channels import webhook
from tests.support.servers import wait_for

PLUGIN_LINE = re.compile(r"ROCMON (OK|WARNING|CRITICAL|UNKNOWN) - [^|\n]+( \|( \w+=(\d+s?|U);;;0)+)?\n")


def status(project, now):
    config = rocmon.load_config(project.path)
    with closing(Store.of(config)) as store, store.snapshot() as connection:
        return str(
            assess([MonitorSummary.of(connection, *each) for each in config.monitors.items()], int(now.timestamp()))
        )


def test_healthy_monitor_is_ok_with_perfdata(each_store):
    each_store.insert(days(range(35))).run(morning(35))
    assert status(each_store, morning(35) + timedelta(minutes=2)) == (
        "ROCMON OK - no alert is firing | firing=0;;;0 failing=0;;;0 undelivered=0;;;0 last_good_pass=120s;;;0"
    )


def test_firing_alert_is_critical_on_one_line_without_the_sources_secrets(project):
    watch(project.configure(model="model")).insert(falling(today(), model="a|b\nc")).run(None)
    watch(project.configure(source="${NOT_SET}"), notify=["${NOT_SET}"])
    result = project.cli("status")
    assert result.returncode == 2
    assert PLUGIN_LINE.fullmatch(result.stdout)
    assert "CRITICAL - m: Sensitivity fell for a¦b c | firing=1;" in result.stdout


def test_learning_model_is_ok_and_says_so(project):
    project.insert(days(range(5))).run(morning(5))
    assert "OK - no alert is firing; m: m is still learning its baseline |" in status(project, morning(5))


def test_model_that_cannot_be_judged_is_a_warning(project):
    project.insert(days(range(20), labelled=False)).run(morning(20))
    assert "WARNING - m: m cannot be judged. No day's labels are known to be in" in status(project, morning(20))


def test_one_failed_pass_is_a_warning(project):
    project.configure(table="missing").attempt(morning(0))
    assert "WARNING - m: the last pass failed: " in status(project, morning(0))


def test_message_that_was_refused_is_reported(project):
    with webhook() as hook:
        hook.status = 404
        watch(project, notify=[hook.url]).insert(falling()).run(morning(35))
    assert "a message is not delivered: monitors.m.alerts.notify, entry 1 (json)" in status(project, morning(35))


def test_service_that_stopped_is_critical(project):
    with project.serving("--no-dashboard"):
        wait_for(lambda: project.query("SELECT * FROM rocmon_internal_monitors WHERE next_run_at IS NOT NULL"))
    now = datetime.now(UTC)
    assert status(project, now + timedelta(minutes=6)).startswith("ROCMON OK")
    assert status(project, now + timedelta(minutes=20)).startswith("ROCMON CRITICAL - m: no pass for 20 minutes")


def test_passes_from_cron_are_late_by_their_own_schedule(project):
    for day in range(3):
        project.run(morning(day))
    assert status(project, morning(3)).startswith("ROCMON OK")
    assert status(project, morning(3.1)).startswith("ROCMON CRITICAL")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("status --nonsense", "No such option"),
        ("-c rocmon.toml status", "No such option"),
        ("status -c missing.toml", "does not exist"),
        ("status --monitor other", 'no monitor "other"'),
        ("status", "no results yet"),
    ],
)
def test_misuse_is_unknown(project, arguments, words):
    result = project.cli(*arguments.split())
    assert result.returncode == 3
    assert PLUGIN_LINE.fullmatch(result.stdout)
    assert words in result.stdout


def test_status_imports_nothing_heavy(project):
    project.run(None)
    command = [sys.executable, "-X", "importtime", "-m", "rocmon", "status"]
    result = subprocess.run(command, cwd=project.folder, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "sqlalchemy" in imported
    assert not imported & {"pandas", "pyarrow", "alembic", "dash", "apprise", "apscheduler", "werkzeug"}
