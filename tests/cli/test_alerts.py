import json

import pytest

import rocmon
from tests.support.alerting import days, falling, morning, watch
from tests.support.channels import TOKEN, mailbox, webhook


@pytest.fixture
def two_episodes(project):
    project.insert(falling(model="a") + falling(70, model="a") + days(range(65, 70), model="new"))
    watch(project.configure(model="model")).run(morning(70))
    return project


def test_table_has_the_whole_history_and_the_models_that_are_not_judged(two_episodes):
    header, past, firing, note = two_episodes.cli("alerts").stdout.splitlines()
    assert header.split() == ["id", "monitor", "state", "from", "to", "message"]
    assert past.split()[:4] == ["1", "m", "resolved", "2026-02-04"]
    assert firing.split()[:7] == ["2", "m", "firing", "2026-03-11", "-", "a:", "Sensitivity"]
    assert note == "m: new is still learning its baseline."


def test_json_has_times_in_utc_and_can_be_filtered(two_episodes):
    (alert,) = json.loads(two_episodes.cli("alerts", "--firing", "--model", "a", "--format", "json").stdout)
    assert (alert["began_at"], alert["resolved_at"]) == ("2026-03-11T00:00:00Z", None)


def test_test_reaches_each_good_channel_and_names_the_bad_one(project):
    with webhook() as hook, mailbox() as box:
        result = watch(project, notify=[hook.url, f"slak://{TOKEN}", box.url]).cli("alerts", "--test")
    assert hook.titles == [box.mails[0]["Subject"]] == ["rocmon test: m"]
    assert result.returncode == 1
    assert result.stderr.startswith("monitors.m.alerts.notify, entry 2 (slak): Apprise cannot use this URL.")
    assert TOKEN not in result.stdout + result.stderr


def test_test_without_a_channel_says_what_to_add(project):
    result = project.cli("alerts", "--test")
    assert result.returncode == 2
    assert "[monitors.m.alerts]\nnotify = " in result.stderr


def test_address_that_is_no_url_is_refused_without_being_repeated(project):
    with pytest.raises(rocmon.RocmonError, match=r"alerts\.notify: must be Apprise URLs") as caught:
        rocmon.load_config(watch(project, notify=[TOKEN]).path)
    assert TOKEN not in str(caught.value)
