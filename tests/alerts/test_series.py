from tests.alerts.streams import days, history


def test_window_that_is_not_final_is_not_judged():
    assert history(days(2), days(1, final=False)).judgeable.tolist() == [True, True, False]


def test_window_with_far_fewer_labels_than_usual_is_not_judged():
    series = history(days(3), days(1, rows=400, unlabelled=600))
    assert series.judgeable.tolist() == [True, True, True, False]


def test_window_with_far_more_labels_than_usual_is_not_judged():
    series = history(days(3, rows=100, unlabelled=900), days(1))
    assert series.judgeable.tolist() == [True, True, True, False]


def test_windows_without_labels_do_not_set_the_usual_share():
    assert history(days(3), days(9, rows=0, unlabelled=1000)).judgeable.tolist() == [True] * 3 + [False] * 9


def test_lasting_change_in_labelling_becomes_usual_and_leaves_the_past_alone():
    judgeable = history(days(60), days(200, rows=400, unlabelled=600)).judgeable
    assert judgeable[:60].all()
    assert not judgeable[60:80].any()
    assert judgeable[90:].all()
