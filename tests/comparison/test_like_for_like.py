"""Models that do not share all their days or all their rows."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from tests.support import simulated
from tests.support.pages import text_of
from tests.support.simulated import ago, command, compared, load, predictions, scored


def auc(rows):
    return roc_auc_score(rows.truth, rows.score)


def platforms(random, ios_prevalence=0.15):
    rows = [
        predictions(random, 56, 80, prevalence, skill, platform=name, skill=skill)
        for name, prevalence, skill in (("ios", ios_prevalence, 0.9), ("web", 0.15, 0.72))
    ]
    return pd.concat(rows, ignore_index=True)


def verdict_of(project, first, second, segments):
    load(project, first.assign(model="a"), second.assign(model="b")).configure(segments=segments).run()
    return compared(project, "a", "b").verdicts[0, 1]


def test_score_logged_again_on_one_platform_does_not_beat_itself(project):
    rows = platforms(np.random.default_rng(0))
    verdict = verdict_of(project, rows, rows[rows.platform == "ios"], ["platform"])
    assert (verdict.winner, verdict.difference.value) == (None, 0)
    assert verdict.explanation.startswith("They did not score the same rows. Within the shared values of platform")


def test_score_logged_again_does_not_win_where_the_platform_is_no_segment(project):
    rows = platforms(np.random.default_rng(0))
    verdict = verdict_of(project, rows, rows[rows.platform == "ios"], None)
    assert (verdict.winner, "One has the other's own scores" in verdict.explanation) == (None, True)


def test_populations_that_differ_in_no_segment_name_no_winner(project):
    rows = platforms(np.random.default_rng(1), ios_prevalence=0.3)
    verdict = verdict_of(project, rows, rows[rows.platform == "ios"], None)
    assert (verdict.winner, verdict.difference.sign) == (None, -1)
    assert "Add the column that tells those apart to segments" in verdict.explanation


@pytest.mark.parametrize(("segments", "winner"), [(["platform", "region"], None), ([["platform", "region"]], "a")])
def test_better_model_wins_though_it_got_the_harder_rows(project, segments, winner):
    random = np.random.default_rng(2)
    rows = platforms(random)
    rows["region"] = random.choice(["n", "s"], len(rows))
    to_b = random.random(len(rows)) < np.where(rows.platform == "ios", 0.75, 0.1) + 0.15 * (rows.region == "n")
    a, b = scored(random, rows, rows.skill + 0.04)[~to_b], scored(random, rows, rows.skill - 0.04)[to_b]
    assert auc(b) > auc(a) - 0.02
    assert verdict_of(project, a, b, segments).winner == winner


def test_successor_is_shown_drawn_and_judged_on_the_shared_days(project):
    random = np.random.default_rng(3)
    rows = predictions(random, 150, 100)
    v1 = scored(random, rows, np.where(rows.age > 94, 0.93, 0.72)).query("age > 40").assign(model="v1")
    v2 = scored(random, rows, 0.8).query("age <= 94").assign(model="v2")
    load(project, v1, v2).run()
    result, shared = compared(project, "v1", "v2"), [each[each.age.between(41, 94)] for each in (v1, v2)]
    assert (result.verdicts[0, 1].winner, auc(v1) > auc(v2)) == ("v2", True)
    assert [each.numbers["auc"] for each in result.samples.values()] == pytest.approx(list(map(auc, shared)))
    first_week = [auc(each[each.age > 91]) for each in shared]
    assert result.trend.difference(0, 1)[0] == pytest.approx(first_week[0] - first_week[1])
    assert "All figures are of the 54 days with labels that the models share." in text_of(project.path, "compare")


def test_shared_handover_day_does_not_prevent_a_verdict(project):
    random = np.random.default_rng(4)
    load(
        project,
        predictions(random, 90, 50, auc=0.87, until=89, model="a"),
        predictions(random, 90, 50, auc=0.71, model="b"),
    )
    project.run()
    verdict = compared(project, "a", "b").verdicts[0, 1]
    assert (verdict.winner, verdict.paired) == ("a", False)


def test_only_the_start_of_the_other_period_sets_before_against_after(project):
    load(project, predictions(np.random.default_rng(5), 60, 20)).run()
    sides = json.loads(command(project, "compare", "--against-from", ago(20), "--format", "json"))["models"]
    assert [(each["from"], each["to"]) for each in sides] == [(str(ago(60)), str(ago(21))), (str(ago(20)), str(ago(1)))]
    page = text_of(project.path, "compare", against="itself", against_from=ago(20))
    assert all(each["name"] in page for each in sides)


def test_report_says_that_its_baseline_overlaps_its_dates(project):
    load(project, predictions(np.random.default_rng(6), 60, 50)).run()
    assert "The baseline period overlaps these dates, on 22 Apr 2026 to 29 Apr 2026." in simulated.report(
        project, "--from", ago(40)
    )
    assert "overlaps" not in simulated.report(project, "--from", ago(20))
