from rocmon.alerts.alert import Alert, reconcile


def episode(began_at, ended_at=None, **others):
    state = "firing" if ended_at is None else "resolved"
    return Alert(
        monitor="m",
        rule="degraded",
        began_at=began_at,
        ended_at=ended_at,
        raised_at=0,
        message="",
        state=state,
        **others,
    )


def outcome(stored, found):
    return {(alert.id, alert.state) for alert in reconcile(stored, found, now=100)}


def test_when_two_episodes_merge_the_firing_one_goes_on():
    assert outcome([episode(1, 5, id=1), episode(8, id=2)], [episode(1)]) == {(1, "withdrawn"), (2, "firing")}


def test_episode_that_ended_and_another_that_began_between_passes_are_two_alerts():
    assert outcome([episode(1, id=1)], [episode(1, 5), episode(8)]) == {(1, "resolved"), (None, "firing")}


def test_episodes_of_other_metrics_are_other_alerts():
    stored, found = episode(1, id=1, metric="auc"), episode(1, metric="ppv")
    assert outcome([stored], [found]) == {(1, "withdrawn"), (None, "firing")}


def test_withdrawn_alert_is_not_taken_for_a_later_episode():
    (withdrawn,) = reconcile([episode(1, id=1)], [], now=10)
    assert outcome([withdrawn], [episode(20)]) == {(1, "withdrawn"), (None, "firing")}
