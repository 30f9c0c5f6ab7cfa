"""Alerts about a model's windows, from the source to `rocmon_alerts`."""

import sqlite3
from contextlib import closing

import pytest

from rocmon.pipeline.alerts.judging import Judge
from tests.support.alerting import alerts, date, days, falling, health, morning, recovering, watch
from tests.support.channels import webhook
from tests.support.project import rows_on


@pytest.fixture
def hook(project):
    with webhook() as server:
        watch(project, notify=[server.url])
        yield server


def test_fall_is_one_alert_until_it_resolves(each_store):
    project = watch(each_store).insert(falling())
    assert str(project.run(morning(35))).endswith("; 1 alert is firing")
    (alert,) = alerts(project)
    assert (alert["rule"], alert["metric"], alert["state"]) == ("degraded", "sensitivity", "firing")
    assert (alert["value"], alert["baseline"]) == pytest.approx((0.3, 0.9))
    assert health(project) == {("m", "sensitivity"): "degraded"}

    project.insert(days(range(35, 38), caught=6)).run(morning(38))
    assert alerts(project, "id", "state", "raised_at") == [(alert["id"], "firing", alert["raised_at"])]
    project.insert(recovering(38)).run(morning(48))
    assert alerts(project, "id", "state") == [(alert["id"], "resolved")]
    assert health(project) == {("m", "sensitivity"): "healthy"}


def test_alerts_of_one_model_go_out_as_one_message_with_all_that_a_person_needs(project, hook):
    project.dashboard = {"public_url": "https://example.org/ml"}
    watch(project.configure(segments=["region"]), metrics=["sensitivity", "auc"], floor={"sensitivity": 0.8})
    project.insert(falling(region="north") + days(range(35), region="south")).run(morning(35))
    (message,) = hook.messages
    assert len(alerts(project)) == 3
    assert message["title"] == "rocmon alert: m: Sensitivity fell, Sensitivity under its floor, AUC fell"
    assert (
        "m: Sensitivity fell to 0.600 from a baseline of 0.900, starting about 2026-02-04. "
        "It fell most for region = north (0.900 to 0.300)."
    ) in message["message"]
    assert message["message"].endswith("https://example.org/ml/trends?monitor=m&model=m&grain=day&metric=sensitivity")


def test_ppv_alert_says_how_much_is_lower_prevalence(project):
    watch(project, metrics=["ppv"]).insert(days(range(30)) + days(range(30, 35), negatives=200)).run(morning(35))
    assert "Lower prevalence explains 100% of the fall." in alerts(project)[0]["message"]


def test_resolution_is_sent_once_for_an_alert_that_was(project, hook):
    project.insert(falling()).run(morning(35))
    project.insert(recovering(35)).run(morning(45))
    project.run(morning(46))
    assert hook.titles == ["rocmon alert: m: Sensitivity fell", "rocmon resolved: m: Sensitivity fell"]


def test_past_episode_is_recorded_at_its_own_dates_and_not_sent(project, hook):
    project.insert(falling() + days(range(35, 60))).run(morning(60))
    ((state, raised_at, resolved_at),) = alerts(project, "state", "raised_at", "resolved_at")
    assert state == "resolved"
    assert str(date(30)) < raised_at < resolved_at < str(date(50))
    assert not hook.messages


def test_correction_that_shifts_an_episode_leaves_it_one_alert(project, hook):
    project.insert(falling()).run(morning(35))
    project.change(f"UPDATE predictions SET score = 0.9 WHERE label = 1 AND ts < '{date(32)}' AND ts > '{date(30)}'")
    project.run(morning(35))
    assert alerts(project, "id", "state", "began_at") == [(1, "firing", f"{date(32)} 00:00:00")]
    assert len(hook.messages) == 1


def test_correction_that_removes_the_cause_withdraws_the_alert_and_undoing_it_brings_it_back(project, hook):
    project.insert(falling()).run(morning(35))
    missed = f"score = 0.3 AND ts > '{date(30)}'"
    project.change(f"UPDATE predictions SET label = 0 WHERE {missed}")
    project.run(morning(35))
    assert alerts(project, "id", "state") == [(1, "withdrawn")]
    assert hook.titles[1:] == ["rocmon withdrawn: m: Sensitivity fell"]

    project.change(f"UPDATE predictions SET label = 1 WHERE {missed}")
    project.run(morning(36))
    assert alerts(project, "id", "state", "resolved_at") == [(1, "firing", None)]
    assert hook.titles[2:] == ["rocmon alert: m: Sensitivity fell"]


def test_finished_data_keeps_its_last_episode_open_unsent_until_the_model_is_retired(project, hook):
    project.insert(falling()).run(morning(400))
    assert alerts(project, "state") == [("firing",)]
    watch(project, retired=["m"]).run(morning(400))
    assert alerts(project, "state") == [("resolved",)]
    assert health(project) == {("m", "sensitivity"): "retired"}
    assert not hook.messages


def test_unfinished_window_with_one_missed_positive_raises_nothing(project):
    watch(project, floor={"sensitivity": 0.8}).insert(days(range(35)) + rows_on(morning(35), [(0.1, 1)]))
    project.run(morning(35))
    assert not alerts(project)


def test_baseline_skips_a_window_where_the_metric_is_undefined(project):
    watch(project).insert(days([0], caught=0, positives=0) + days(range(1, 35))).run(morning(35))
    (row,) = project.query("SELECT * FROM rocmon_internal_health")
    assert (row["health"], row["baseline"]) == ("healthy", pytest.approx(0.9))
    assert (row["baseline_start"], row["baseline_end"]) == (f"{date(1)} 00:00:00", f"{date(29)} 00:00:00")


def test_model_that_stops_flagging_anyone_alerts(project):
    project.insert(days(range(32)))
    project.change(f"UPDATE predictions SET score = score / 10 WHERE ts > '{date(30)}'")
    project.run(morning(32))
    assert alerts(project, "metric", "value") == [("sensitivity", 0)]


def test_model_that_is_learning_or_has_no_labels_is_not_healthy(project):
    project.insert(days(range(10), model="young") + days(range(20), labelled=False, model="blind"))
    watch(project.configure(model="model")).run(morning(20))
    assert health(project) == {("young", "sensitivity"): "learning", ("blind", "sensitivity"): "unjudgeable"}


def test_floor_alerts_without_a_baseline(project):
    watch(project, floor={"sensitivity": 0.8}).insert(days(range(3), caught=6)).run(morning(3))
    assert alerts(project, "rule", "baseline") == [("below_floor", 0.8)]
    assert health(project) == {("m", "sensitivity"): "degraded"}


def test_segment_alerts_once_segments_are_watched(project):
    big = days(range(30), caught=90, positives=100, region="big") + days(
        range(30, 35), caught=100, positives=100, region="big"
    )
    watch(project.configure(segments=["region"]), min_drop=0.05).insert(big + falling(region="small")).run(morning(35))
    assert not alerts(project)
    watch(project, segments=True).run(morning(35))
    assert alerts(project, "segment", "segment_value") == [("region", "small")]


def test_alert_of_a_segment_value_that_no_longer_occurs_ends(project):
    watch(project.configure(segments=["region"]), segments=True)
    project.insert(falling(region="closed") + days(range(70), region="open")).run(morning(70))
    (alert,) = (alert for alert in alerts(project) if alert["segment"])
    assert alert["state"] == "resolved"
    assert alert["message"].endswith("It had not recovered when the segment's rows stopped.")


def test_worse_version_alerts_within_days_and_retires_its_predecessor(project):
    project.insert(days(range(30), model="v9") + days(range(30, 32), caught=8, model="v10"))
    watch(project.configure(model="model"), versions=True).run(morning(32))
    (alert,) = alerts(project)
    assert alert["message"].startswith("v10: Sensitivity fell to 0.400 from v9's baseline of 0.900")
    assert health(project) == {("v9", "sensitivity"): "retired", ("v10", "sensitivity"): "degraded"}


def test_versions_are_judged_against_the_one_that_ran_in_a_given_period(project):
    rows = (
        days(range(10), caught=8, model="v1") + days(range(10, 40), model="v2") + days([40, 41], caught=8, model="v3")
    )
    watch(project.configure(model="model"), versions=True, baseline={"from": date(10), "to": date(30)})
    project.insert(rows).run(morning(42))
    assert [message[:49] for (message,) in alerts(project, "message")] == [
        "v3: Sensitivity fell to 0.400 from v2's baseline "
    ]


def test_rollback_ends_the_alert_of_the_version_that_was_taken_out(project):
    project.insert(days(range(30), model="v1") + days(range(30, 32), caught=8, model="v2"))
    watch(project.configure(model="model"), versions=True).run(morning(32))
    project.insert(days(range(32, 40), model="v1")).run(morning(40))
    assert alerts(project, "model", "rule", "state") == [("v2", "degraded", "resolved")]


def test_dated_threshold_gives_the_rates_a_new_baseline_but_not_the_auc(project):
    steps = [{"value": 0.5}, {"from": date(35), "value": 0.2}]
    watch(project.configure(threshold=steps), metrics=["ppv", "auc"]).insert(days(range(45)))
    project.change("UPDATE predictions SET score = 0.25 WHERE score = 0.1")
    project.run(morning(45))
    assert project.windows()[-1]["ppv"] == 0.5
    assert not alerts(project)
    assert health(project) == {("m", "ppv"): "learning", ("m", "auc"): "healthy"}


def test_dated_threshold_ends_an_open_episode_and_a_later_fall_still_alerts(project):
    watch(project, baseline={"from": date(0), "to": date(20)}).insert(falling()).run(morning(35))
    project.configure(threshold=[{"value": 0.5}, {"from": date(35), "value": 0.7}])
    project.insert(falling(70)).run(morning(70))
    first, second = alerts(project)
    assert (first["state"], second["state"]) == ("resolved", "firing")
    assert first["message"].endswith("It had not recovered when the threshold changed.")


def test_turning_alerts_off_ends_those_that_fire_and_keeps_the_past(project):
    watch(project).insert(falling() + falling(70)).run(morning(70))
    watch(project, enabled=False).run(morning(70))
    assert alerts(project, "state") == [("resolved",), ("withdrawn",)]
    assert not health(project)


def test_only_a_model_whose_final_windows_changed_is_judged_again(project, monkeypatch):
    watch(project.configure(model="model")).insert(falling(model="a") + falling(model="b")).run(morning(35))
    project.insert(days([35], model="a")).run(morning(35.1))
    judged, judge = [], Judge.judge
    monkeypatch.setattr(Judge, "judge", lambda self, case: judged.append(case.model) or judge(self, case))
    project.insert(days([35], model="a") + days([34], model="b")).run(morning(35.2))
    assert judged == ["b"]
    assert alerts(project, "model", "state") == [("a", "firing"), ("b", "firing")]


def test_demo_alerts_for_weather_in_april_and_never_for_silence(demo):
    with closing(sqlite3.connect(demo.with_name("rocmon.db"))) as store:
        rows = store.execute("SELECT rule, model, metric, substr(window_start, 1, 7) FROM rocmon_alerts").fetchall()
    assert ("degraded", "weather", "sensitivity", "2013-04") in rows
    assert {rule for rule, *_ in rows} == {"degraded"}
