"""Whichever step a pass is cut short at, the next pass redoes just what is stale."""

import pytest

from rocmon import limits
from rocmon.pipeline import run
from tests.support.alerting import alerts, days, falling, morning, watch
from tests.support.pages import table_on
from tests.support.project import Project


def results(project):
    views = [
        project.query(f"SELECT * FROM rocmon_{name} ORDER BY model, grain, window_start")
        for name in ("metrics", "estimates")
    ]
    return [[row | {"computed_at": 0} for row in rows] for rows in views], alerts(project, "state", "began_at", "value")


@pytest.mark.parametrize("step", ["mark_outdated", "publish", "estimate", "alert_on_results"])
def test_pass_that_stops_before_a_step_is_made_good_by_the_next(project, monkeypatch, step):
    rows = falling()
    watch(project.configure(label_delay="1d")).insert(rows[: 30 * 40]).run(morning(30))
    project.insert(rows[30 * 40 :] + days([3], caught=10)).configure(threshold=0.4)
    with monkeypatch.context() as patch:
        patch.setattr(run, step, lambda *_: 1 / 0)
        assert project.attempt(morning(36)).outcome == "failed"
    project.run(morning(36))
    fresh = Project(project.folder / "fresh").configure(**project.monitor)
    fresh.run(morning(36))
    assert results(project) == results(fresh)
    assert alerts(project)
    assert not project.query("SELECT * FROM rocmon_internal_stale")


def test_time_alone_republishes_only_the_windows_whose_status_it_changes(project):
    project.configure(label_delay="2d").insert(days(range(10))).run(morning(10))
    assert project.run(morning(10.5)).windows_written == 0
    assert project.run(morning(11)).windows_written == 1
    assert [row["status"] for row in project.windows()] == ["final"] * 9 + ["provisional"]


def test_pages_keep_to_the_published_settings_while_an_edit_cannot_be_published(project, monkeypatch):
    project.insert(days(range(20))).run(morning(20))
    before = table_on(project.path, "compare", "sides")
    monkeypatch.setattr(limits, "SCORES_IN_WINDOW", 50)
    assert "leave that grain out" in project.configure(threshold=0.2).attempt(morning(20)).error
    assert table_on(project.path, "compare", "sides") == before
