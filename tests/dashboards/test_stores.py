"""The pages on stores that the demo is not like."""

import tomllib
from datetime import timedelta
from urllib.parse import urlencode

import numpy as np
import pytest
from playwright.sync_api import expect
from sklearn.metrics import roc_auc_score

from rocmon.dashboards.data import snapshot
from rocmon.dashboards.pages import PAGES
from rocmon.pooling import model
from tests.support.alerting import HOSTILE, date, days, falling, morning, watch
from tests.support.channels import TOKEN, webhook
from tests.support.project import BASE, NOW, Project, picked, rows_on

FORMULA = "=1+1"


def test_names_from_the_data_stay_text_in_pages_charts_and_downloads(tab, serve, project):
    rows = [row for model in (HOSTILE, FORMULA) for row in falling(model=model, region=HOSTILE)]
    watch(project.configure(model="model", segments=["region"])).insert(rows).run(morning(35))
    url, query = serve(project.path), urlencode({"model": HOSTILE, "cutoff": 0.3})
    for path in PAGES.keys() - {"service"}:
        assert HOSTILE in tab.open(url, f"{path}?{query}").text, path
        assert tab.page.locator("main a[href=x], .chart a, .nothing").count() == 0, path

    assert HOSTILE in tab.open(url, f"segments?{query}").drawn("groups-region")
    assert HOSTILE in tab.point_at("heat", 0, 0)
    assert f"{HOSTILE}: AUC " in "".join(tab.click("Compare").drawn("roc"))
    assert HOSTILE in tab.point_at("sides", str(date(0)), 0.99)
    assert {HOSTILE, f"'{FORMULA}"} <= tab.download("sides")[0].keys()
    assert {row["model"] for row in tab.click("Overview").download("models")} == {HOSTILE, f"'{FORMULA}"}
    assert HOSTILE in tomllib.loads(tab.open(url, f"threshold?{query}").page.inner_text(".snippet pre"))["threshold"]


def test_logged_decisions_get_rates_and_no_empty_curves(tab, serve, project):
    rows = [row | {"decision": int(row["score"] >= 0.5)} for row in days(range(4), region="north")]
    project.configure(score=None, prediction="decision", segments=["region"]).insert(rows).run()
    assert "AUC" not in tab.open(serve(project.path)).page.inner_text("thead")
    assert tab.click("Trends").tiles() == {"Sensitivity": "90.0%", "Specificity": "90.0%", "PPV": "90.0%"}
    for page in "ROC over time", "Threshold":
        assert "logs only decisions" in tab.click(page).text
        assert tab.page.locator(".chart").count() == 0
    for page in "Segments", "Compare":
        assert "90.0%" in tab.click(page).text
        assert "AUC" not in tab.text
    assert tab.page.locator("#chart-roc").count() == 0


def test_trend_shows_gaps_holds_revisions_thresholds_and_unfinished_windows(tab, serve, project):
    steps = [{"value": 0.5}, {"from": date(5), "value": 0.65}]
    project.configure(threshold=steps, grains=["day"], label_delay="1d")
    project.insert(row for day in (0, 1, 2, 5, 8) for row in rows_on(date(day)))
    project.insert([*rows_on(date(6), [(0.1, 0), (0.2, 0), (0.8, 0)]), *rows_on(date(2), [(0.9, None), (None, 1)])])
    project.run(now := morning(8) + timedelta(hours=12))
    project.change(
        f"DELETE FROM predictions WHERE ts LIKE '{date(1)}%'", "UPDATE predictions SET label = 1 WHERE label IS NULL"
    )
    project.run(now + timedelta(hours=1))

    traces = tab.open(serve(project.path), "trends").traces("trend")
    assert traces["Sensitivity"]["y"] == [2 / 3, 2 / 3, 3 / 4, None, 2 / 3, None, None, None]
    marked = {name: traces[name]["x"] for name in ("Held", "Undefined", "Not final yet")}
    assert marked == {name: [f"{date(day)} 00:00"] for name, day in zip(marked, (1, 6, 8), strict=True)}
    assert "Threshold 0.65" in tab.drawn("trend")
    assert "Undefined, because there are no positives" in tab.text
    assert "Still open" in tab.click("13 Jan 2026").text
    assert "Held: it keeps rows" in tab.click("6 Jan 2026").text
    assert tab.click("7 Jan 2026").matrix() == {"tp": 3, "fp": 2, "fn": 1, "tn": 3}
    assert ["Rejected: missing or non-finite score", "1"] in tab.rows("rows")
    assert [picked(row, ["tp", "n_labelled"]) for row in tab.download("revisions")] == [{"tp": "2", "n_labelled": "8"}]
    assert "as after a purge" in tab.click("Service").text


def test_estimates_run_dashed_ahead_of_the_measured_line(tab, serve, project):
    rows = days(range(32)) + days(range(32, 35), caught=6, labelled=False)
    project.configure(label_delay="3d").insert(rows).run(morning(35))
    stored = project.query("SELECT * FROM rocmon_estimates WHERE grain = 'day' ORDER BY window_start")
    traces = tab.open(serve(project.path), "trends?grain=day").traces("trend")
    assert traces["Sensitivity"]["y"] == [0.9] * 32 + [None] * 3
    assert traces["Estimate"]["y"] == [None] * 31 + [0.9] + [row["sensitivity"] for row in stored[32:]]
    assert traces["Estimate"]["line"]["dash"] == "dash"
    assert {stored[-1]["sensitivity_low"], stored[-1]["sensitivity_high"]} <= set(traces["Estimate's band"]["y"])
    assert traces["PSI"]["y"] == [row["psi"] for row in stored]
    for words in "In 4 past windows", "only once labels have shown it":
        assert words in tab.text
    newest = tab.download("windows")[0]
    assert (newest["sensitivity"], float(newest["estimated_sensitivity"])) == ("", stored[-1]["sensitivity"])
    assert None not in tab.click("Show past ones").traces("trend")["Estimate"]["y"]


def test_young_window_of_only_positives_has_no_rates_and_is_not_pooled(tab, serve, project):
    project.configure(missing_label="negative", label_delay="5d", grains=["day"])
    charged_back = [(score, label or None) for score, label in BASE]
    project.insert(rows_on(date(0), charged_back) + rows_on(date(9), charged_back)).run(morning(10))
    assert tab.open(serve(project.path), "trends?metric=ppv").click("14 Jan 2026").tiles()["PPV"] == "–"
    assert "once label_delay has passed" in tab.text
    assert tab.click("Threshold").matrix() == {"tp": 2, "fp": 2, "fn": 1, "tn": 3}


def test_scores_without_a_threshold_have_curves_and_lead_to_choosing_one(tab, serve, project):
    project.configure(lower_is_positive=True).insert(rows_on(date(0), [(900 - 500 * s, y) for s, y in BASE])).run()
    assert tab.open(serve(project.path), "roc").tiles() == {"AUC": f"{13 / 15:.3f}"}
    assert tab.page.locator("#chart-calibration").count() == 0
    assert tab.click("Trends").click("Choose one").fill("cutoff", "650").matrix() == {
        "tp": 2,
        "fp": 2,
        "fn": 1,
        "tn": 3,
    }
    assert tab.page.inner_text(".snippet pre") == "threshold = 650.0"


def test_refused_messages_and_failed_passes_show_without_their_secrets(tab, serve, project):
    with webhook() as hook:
        hook.status = 503
        watch(project, notify=[hook.url]).insert(falling()).run(morning(35))
        assert tab.open(url := serve(project.path), "alerts").rows("firing")[0][-1] == "Retrying"
        assert "HTTP status 503" in tab.page.content()
        assert TOKEN not in tab.page.content()
        hook.status = 200
        project.run(morning(35) + timedelta(hours=1))
        assert tab.open(url, "alerts").rows("firing")[0][-1] == "Sent to 1 channel"
        project.change("ALTER TABLE predictions RENAME score TO prob")
        project.attempt(morning(35) + timedelta(hours=2))
    assert 'no column "score"' in tab.click("Service").text


def test_empty_store_says_what_to_do_and_results_appear_by_themselves(tab, serve, project):
    url = serve(project.path)
    for path in reversed(PAGES):
        assert "rocmon run" in tab.open(url, path).text, path
    for day, count in (0, "8"), (1, "16"):
        project.insert(rows_on(date(day))).run(NOW + timedelta(hours=day))
        # Coming back to the tab looks for news as the timer does, without the wait.
        tab.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        tab.page.locator("#table-models").get_by_text(count, exact=True).wait_for()


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Three days that each have a sketch, and the labels and scores of the first two."""
    project, random = Project(tmp_path_factory.mktemp("large")), np.random.default_rng(0)
    labels = (random.random((3, 9000)) < 0.3).astype(int)
    scores = 1 / (1 + np.exp(1 - random.normal(labels)))
    for day in range(3):
        project.insert(rows_on(date(day), zip(scores[day].tolist(), labels[day].tolist(), strict=True)))
    project.run()
    return project, labels[:2].ravel(), scores[:2].ravel()


@pytest.mark.parametrize("page", ["roc?", f"compare?against_from={date(2)}&"])
def test_slow_range_is_first_thinned_and_then_exact(tab, serve, large, monkeypatch, page):
    monkeypatch.setattr(snapshot, "_QUICK_UP_TO", 5000)
    project, labels, scores = large
    tab.open(serve(project.path), "service")
    with tab.page.expect_response(lambda response: "from=" in (response.request.post_data or "")) as first:
        tab.open(tab.base, f"{page}from={date(0)}&to={date(1)}")
    assert "≈" in str(first.value.json())
    expect(tab.page.locator("main")).not_to_contain_text("≈")
    assert f"{roc_auc_score(labels, scores):.3f}" in tab.text


def test_range_beyond_the_limit_is_marked_and_close_but_a_stored_window_is_exact(tab, serve, large, monkeypatch):
    monkeypatch.setattr(model, "EXACT_UP_TO", 5000)
    project, labels, scores = large
    url, auc = serve(project.path), roc_auc_score(labels, scores)

    mark, shown = tab.open(url, f"roc?to={date(1)}").tiles()["AUC"].split()
    assert (mark, float(shown)) == ("≈", pytest.approx(auc, abs=0.001))
    mark, shown = tab.click("Threshold").fill("cutoff", "0.3").tiles()["Sensitivity"].split()
    caught = (scores[labels == 1] >= 0.3).mean()
    assert (mark, float(shown.rstrip("%")) / 100) == ("≈", pytest.approx(caught, abs=0.001))
    pooled, day = tab.open(url, f"compare?to={date(1)}&from={date(0)}&against_from={date(2)}").rows("sides")[0][1:3]
    assert (pooled[0], day) == ("≈", f"{project.windows()[2]['auc']:.3f}")
    assert 0 < abs(float(list(tab.download("sides")[0].values())[1]) - auc) < 0.001
    assert tab.open(url, "roc").tiles()["AUC"] == f"{project.windows('week')[0]['auc']:.3f}"
