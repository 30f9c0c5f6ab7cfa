"""Alerts for predictions, labels and passes that stay away."""

from datetime import timedelta

import pytest

from tests.support.alerting import alerts, date, days, morning, watch
from tests.support.channels import webhook
from tests.support.project import BASE, rows_on


def label_until(project, day):
    project.change(f"UPDATE predictions SET label = score > 0.5 WHERE ts < '{date(day)}' AND label IS NULL")


def test_live_model_that_stops_alerts_until_it_is_back(each_store):
    project = each_store.insert(days(range(20)))
    project.run(morning(20))
    project.run(morning(21))
    assert not alerts(project)
    project.run(morning(22))
    project.run(morning(23))
    assert alerts(project, "rule", "model", "state") == [("no_predictions", "m", "firing")]
    assert "since 2026-01-25 00:00 UTC" in alerts(project)[0]["message"]
    project.insert(days([23])).run(morning(24))
    assert alerts(project, "state") == [("resolved",)]


def test_finished_data_is_quiet_even_while_it_is_being_loaded(project):
    project.insert(days(range(20))).run(morning(300))
    project.insert(days(range(20, 30), labelled=False)).run(morning(301))
    project.run(morning(400))
    assert not alerts(project)


def test_model_that_stopped_lately_beside_working_ones_alerts_but_not_one_of_long_ago(project):
    rows = days(range(20), model="old") + days(range(70, 90), model="broken") + days(range(80, 100), model="fine")
    project.configure(model="model").insert(rows).run(morning(100))
    assert alerts(project, "rule", "model") == [("no_predictions", "broken")]
    watch(project, retired=["broken"]).run(morning(100))
    assert alerts(project, "state") == [("resolved",)]


def test_row_dated_in_the_future_hides_no_silence(project):
    project.insert(days([*range(20), 900])).run(morning(20))
    project.run(morning(23))
    assert alerts(project, "rule") == [("no_predictions",)]


def test_rows_that_are_always_loaded_days_late_are_quiet_until_they_stop(project):
    project.insert(days(range(20))).run(morning(24))
    for day in range(20, 24):
        project.insert(days([day])).run(morning(day + 5))
    assert not alerts(project)
    project.run(morning(33))
    assert alerts(project, "rule") == [("no_predictions",)]


def test_no_data_after_can_be_shorter_than_a_window(project):
    watch(project, no_data_after="30m").insert(rows_on(morning(0), BASE)).run(morning(0))
    project.run(morning(0) + timedelta(minutes=29))
    assert not alerts(project)
    project.run(morning(0) + timedelta(minutes=31))
    assert alerts(project, "rule") == [("no_predictions",)]


def test_labels_that_stop_alert_once_they_are_past_label_delay(project):
    project.configure(label_delay="14d").insert(days(range(20))).run(morning(20))
    project.insert(days(range(20, 35), labelled=False)).run(morning(35))
    assert not alerts(project)
    project.insert(days(range(35, 38), labelled=False)).run(morning(38))
    assert alerts(project, "rule", "state") == [("no_labels", "firing")]
    assert f"since {date(20)}" in alerts(project)[0]["message"]
    label_until(project, 30)
    project.run(morning(38))
    assert alerts(project, "state") == [("resolved",)]


def test_labels_that_take_longer_than_the_rhythm_is_remembered_are_still_missed(project):
    project.configure(label_delay="120d").insert(days(range(10)) + days(range(10, 135), labelled=False))
    project.run(morning(135))
    assert alerts(project, "rule") == [("no_labels",)]


@pytest.mark.slow
def test_monthly_labels_are_quiet_until_a_batch_is_missed(project):
    project.insert(days(range(30)) + days(range(30, 40), labelled=False)).run(morning(40))
    for day in range(45, 135, 5):
        project.insert(days(range(day - 5, day), labelled=False))
        if day in (60, 90):
            label_until(project, day)
        project.run(morning(day))
        assert bool(alerts(project)) == (day > 120), day


def test_rare_positives_that_stop_coming_alert_where_no_label_means_negative(project):
    def chargebacks(which):
        return [row for day in which for row in rows_on(date(day), [(0.9, 1 if day < 60 and day % 3 else None)] * 2)]

    project.configure(missing_label="negative", label_delay="10d").insert(chargebacks(range(62))).run(morning(62))
    project.insert(chargebacks(range(62, 75))).run(morning(75))
    assert not alerts(project)
    project.insert(chargebacks(range(75, 85))).run(morning(85))
    assert alerts(project, "rule") == [("no_labels",)]


def test_three_failures_in_a_row_alert_once_and_success_resolves(each_store):
    with webhook() as hook:
        project = watch(each_store, notify=[hook.url]).configure(table="missing")
        for attempt in range(1, 5):
            project.attempt(morning(attempt))
            assert alerts(project, "rule", "state") == [("run_failed", "firing")] * (attempt >= 3)
        project.configure(table="predictions").run(morning(5))
    assert hook.titles == ["rocmon alert: m: passes fail", "rocmon resolved: m: passes fail"]
    assert "missing" in hook.messages[0]["message"]


def test_failures_with_a_success_between_raise_nothing(project):
    for table in "missing", "missing", "predictions", "missing", "missing":
        project.configure(table=table).attempt()
    assert not alerts(project)
