"""Processes with different configurations, and monitors that are taken out of theirs."""

from datetime import timedelta

import pytest

import rocmon
from rocmon.dashboards.pages import layout_of
from tests.support.alerting import alerts, falling, morning, watch
from tests.support.pages import table_on, viewing
from tests.support.project import NOW, Project, rows_on
from tests.support.servers import wait_for


def revisions(project):
    return len(project.query("SELECT * FROM rocmon_revisions"))


@pytest.mark.parametrize("in_another_file", [False, True])
def test_older_configuration_does_not_undo_a_newer_one_that_is_in_use(project, in_another_file):
    project.insert(rows_on("2026-03-04")).run()
    old = rocmon.load_config(project.path)
    if in_another_file:
        old, project.path = project.path, project.folder / "newer.toml"
    project.configure(threshold=0.85).run()
    for _ in range(2):
        assert "leaves it alone" in rocmon.run(old, now=NOW)[0].error
        project.run()
    assert (revisions(project), project.windows()[0]["tp"]) == (3, 1)
    assert rocmon.run(old, now=NOW + timedelta(3))[0].outcome == "ok"


def test_newer_configuration_that_never_worked_stops_nobody(project):
    project.insert(rows_on("2026-03-04")).run()
    old = rocmon.load_config(project.path)
    assert project.configure(label="lable").attempt().error
    assert rocmon.run(old, now=NOW)[0].outcome == "ok"


def test_former_file_that_is_moved_back_counts_as_new(project):
    project.insert(rows_on("2026-03-04")).run()
    backup = project.path.rename(project.folder / "backup.toml")
    project.configure(threshold=0.85).run()
    backup.replace(project.path)
    project.run()
    assert project.windows()[0]["tp"] == 2


def rename(project, name):
    project.path.write_text(project.path.read_text().replace("[monitors.m]", f"[monitors.{name}]"))


def test_renamed_monitor_has_its_alerts_ended_and_the_pages_say_so(project):
    watch(project.insert(falling())).run(morning(35))
    for _ in range(3):
        project.configure(label="lable").attempt(morning(35))
    rename(project.configure(label="label"), "n")
    project.run(morning(35))
    firing = [each for each in alerts(project, "monitor", "rule", "state") if each[2] == "firing"]
    assert firing == [("n", "degraded", "firing")]
    healths = {row["monitor"]: row["health"] for row in table_on(project.path, "", "models")}
    assert healths == {"m": "removed", "n": "degraded"}
    with viewing(project.path, "service") as view:
        assert "m is no longer configured" in str(layout_of(view))

    project.configure().run(morning(35))
    assert [each for each in alerts(project, "monitor", "state") if each[1] == "firing"] == [("m", "firing")]


def test_monitor_of_another_file_in_the_same_store_is_left_alone(project):
    watch(project.insert(falling())).run(morning(35))
    other = Project(project.folder / "other", project.store)
    rename(other, "n")
    other.run(morning(35))
    assert alerts(project, "state") == [("firing",)]


@pytest.mark.slow
def test_service_ends_the_alerts_of_a_monitor_that_an_edit_renames(project):
    with watch(project.insert(falling())).serving("--no-dashboard"):
        wait_for(lambda: ("m", "firing") in alerts(project, "monitor", "state"))
        rename(project, "n")
        wait_for(lambda: {name for name, state in alerts(project, "monitor", "state") if state == "firing"} == {"n"})
