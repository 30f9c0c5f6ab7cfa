"""The demo in Chromium, with the numbers on screen held against SQL."""

import tomllib
from urllib.parse import parse_qs, urlsplit

import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from rocmon.dashboards.pages import PAGES
from tests.support.project import picked

CELLS = ("tp", "fp", "fn", "tn")
WEEKS = "SELECT * FROM rocmon_metrics WHERE model = 'weather' AND grain = 'week'"


def choices(tab):
    return {name: value for name, (value,) in parse_qs(urlsplit(tab.page.url).query).items()}


def headlines(row):
    rates = {"Sensitivity": "sensitivity", "Specificity": "specificity", "PPV": "ppv"}
    return {"AUC": f"{row['auc']:.3f}"} | {title: f"{row[name]:.1%}" for title, name in rates.items()}


def labelled(sql, where="1 = 1"):
    rows = sql(f"SELECT delayed, weather FROM flights WHERE delayed IS NOT NULL AND {where}", "flights")
    return [row["delayed"] for row in rows], [row["weather"] for row in rows]


@pytest.mark.parametrize(("width", "theme"), [(1400, "light"), (390, "dark")])
def test_every_page_draws_and_fits_the_screen(tab, demo_url, width, theme):
    tab.page.set_viewport_size({"width": width, "height": 800})
    tab.page.emulate_media(color_scheme=theme)
    tab.open(demo_url)
    for page in PAGES.values():
        tab.page.locator("nav").get_by_role("link", name=page.title).click()
        assert page.title in tab.settle().page.title()
        assert tab.page.locator(".nothing").count() == 0
        assert tab.page.locator(".chart").count() == tab.page.locator(".chart .svg-container").count()
        assert tab.page.evaluate("document.documentElement.scrollWidth") <= width


def test_overview_has_each_models_latest_week_with_the_alerting_one_first(tab, demo_url, sql):
    latest = {row["model"]: row for row in sql("SELECT * FROM rocmon_latest WHERE grain = 'week'")}
    rows = tab.open(demo_url).rows("models")
    assert {row[0]: row[2:7] for row in rows} == {
        model: [*headlines(row).values(), f"{row['n']:,}"] for model, row in latest.items()
    }
    firing = {row["model"] for row in sql("SELECT model FROM rocmon_alerts WHERE state = 'firing'")}
    assert [row[1] for row in rows] == ["Degraded"] * len(firing) + ["Healthy"] * (3 - len(firing))
    assert rows[0][0] in firing

    tab.page.locator("th").get_by_role("link", name="PPV").click()
    by_ppv = sorted(latest, key=lambda model: latest[model]["ppv"])
    assert [row[0] for row in tab.settle().rows("models")] == by_ppv
    assert [row["model"] for row in tab.download("models")] == by_ppv
    tab.page.get_by_label("Search").press_sequentially("WEATH")
    tab.page.wait_for_url(lambda url: "search=WEATH" in url)
    assert [row[0] for row in tab.settle().rows("models")] == ["weather"]


def test_the_first_fall_on_the_overview_leads_to_weathers_spring(tab, demo_url):
    tab.open(demo_url).click("See the trend")
    assert picked(choices(tab), ["model", "metric"]) == {"model": "weather", "metric": "sensitivity"}
    assert choices(tab)["window"].startswith("2013-04")
    assert "Sensitivity fell to" in tab.text
    assert len(tab.traces("trend")["Alert"]["x"]) == 1


def test_trend_and_a_clicked_window_show_the_stored_numbers(tab, demo_url, sql):
    weeks = sql(f"{WEEKS} ORDER BY window_start")
    line = tab.open(demo_url, "trends?model=weather").traces("trend")["Sensitivity"]
    assert line["y"] == [week["sensitivity"] for week in weeks]
    assert line["x"] == [f"{week['window_date']} 00:00" for week in weeks]

    week = weeks[20]
    assert f"{week['sensitivity']:.1%}" in tab.point_at("trend", str(week["window_date"]), 0.3)
    tab.page.mouse.down()
    tab.page.mouse.up()
    tab.page.wait_for_url(lambda url: "window=2013-05-20T04" in url)
    assert tab.settle().matrix() == picked(week, CELLS)
    assert tab.tiles() == headlines(week)
    assert [float(row["mcc"]) for row in tab.download("windows")] == [week["mcc"] for week in reversed(weeks)]


def test_choices_live_in_the_address_and_back_undoes_them(tab, demo_url, sql):
    tab.open(demo_url, "trends?model=live").choose("Model", "weather").choose("Grain", "Month")
    tab.choose("Segment", "origin: JFK").fill("to", "2013-06-15").choose("Metric", "F1")
    months = sql(
        "SELECT f1 FROM rocmon_segment_metrics WHERE model = 'weather' AND grain = 'month' "
        "AND segment_value = 'JFK' AND window_date < '2013-07-01' ORDER BY window_start"
    )
    assert tab.traces("trend")["F1"]["y"] == [month["f1"] for month in months]
    tab.page.reload()
    assert tab.settle().traces("trend")["F1"]["y"] == [month["f1"] for month in months]

    tab.page.go_back()
    tab.page.go_back()
    assert len(tab.settle().traces("trend")["Sensitivity"]["y"]) == 12
    assert tab.page.input_value("input[name=to]") == ""


def test_roc_pools_dates_exactly_and_scrubs_to_stored_windows_by_keyboard(tab, demo_url, sql):
    labels, scores = labelled(sql, "substr(scheduled_departure, 1, 10) BETWEEN '2013-04-03' AND '2013-06-20'")
    tab.open(demo_url, "roc?model=weather&from=2013-04-03&to=2013-06-20")
    assert tab.tiles()["AUC"] == f"{roc_auc_score(labels, scores):.3f}"
    curve, (fpr, tpr, _) = tab.traces("roc")["All dates shown"], roc_curve(labels, scores, drop_intermediate=False)
    assert set(zip(curve["x"], curve["y"], strict=True)) <= set(zip(fpr, tpr, strict=True))
    assert {"Chance", "Baseline period", "Operating point"} <= tab.traces("roc").keys()
    tip = tab.point_at("roc", curve["x"][-40], curve["y"][-40])
    assert all(word in tip for word in ("Threshold 0.", "Sensitivity", "Specificity"))

    tab.page.get_by_role("slider").focus()
    for _ in range(3):
        tab.page.keyboard.press("ArrowRight")
    tab.page.wait_for_url(lambda url: "window=2013-04-15T04" in url)
    assert tab.settle().tiles() == headlines(sql(f"{WEEKS} AND window_date = '2013-04-15'")[0])


def test_dragged_cutoff_gives_the_sources_own_counts_and_a_line_to_configure(tab, demo_url, sql):
    box = tab.open(demo_url, "threshold?model=weather").page.get_by_role("slider").bounding_box()
    tab.page.mouse.move(box["x"] + box["width"] * 0.6, box["y"] + box["height"] / 2)
    tab.page.mouse.down()
    tab.page.mouse.move(box["x"] + box["width"] * 0.2, box["y"] + box["height"] / 2, steps=8)
    tab.page.mouse.up()
    cutoff = float(tab.page.inner_text("#slider-cutoff strong"))
    assert cutoff < 0.2
    tab.page.wait_for_url(lambda url: url.endswith(f"cutoff={cutoff}"))
    pairs = [(label, score >= cutoff) for label, score in zip(*labelled(sql), strict=True)]
    counts = map(pairs.count, [(1, True), (0, True), (1, False), (0, False)])
    assert tab.settle().matrix() == dict(zip(CELLS, counts, strict=True))
    (flagged,) = sql(f"SELECT count(*) AS n FROM flights WHERE weather >= {cutoff}", "flights")
    assert tab.tiles()["Flagged"] == f"{flagged['n']:,}"
    setting = tomllib.loads(tab.page.inner_text(".snippet pre"))["threshold"]
    assert (setting["default"], [step["value"] for step in setting["weather"]]) == (0.25, [0.25, cutoff])

    suggested = tab.choose("Require", "PPV of at least").fill("target", "50").rows("suggestions")[2]
    assert 50 <= float(suggested[4].rstrip("%")) < 51
    assert picked(tab.click(suggested[1]).tiles(), ["Sensitivity", "PPV"]) == {
        "Sensitivity": suggested[2],
        "PPV": suggested[4],
    }


def test_segments_add_up_stored_windows_and_do_not_alarm_over_tiny_groups(tab, demo_url, sql):
    carriers = sql(
        "SELECT segment_value, sum(n) AS n, 1.0 * sum(tp) / sum(tp + fn) AS rate FROM rocmon_segment_metrics "
        "WHERE model = 'weather' AND grain = 'month' AND segment = 'carrier' GROUP BY 1"
    )
    rows = {
        row[0]: row
        for row in tab.open(demo_url, "segments?model=weather").choose("Break down by", "carrier").rows("groups")
    }
    assert {name: (row[2], row[5]) for name, row in rows.items() if name != "All rows"} == {
        row["segment_value"]: (f"{row['n']:,}", f"{row['rate']:.1%}") for row in carriers
    }
    assert (rows["HA"][5], rows["HA"][1], rows["DL"][1]) == ("0.0%", "Too few to tell", "Lower")
    assert set(tab.traces("heat")[None]["z"][list(rows).index("HA") - 1]) <= {0, None}


def test_compare_prefers_live_to_weather_in_spring_and_takes_more_models(tab, demo_url, sql):
    tab.open(demo_url, "compare?model=live&from=2013-04-01&to=2013-07-31&grain=month").choose("Against", "weather")
    assert "live is better than weather on AUC." in tab.text
    assert "one look" in tab.text
    auc = roc_auc_score(*labelled(sql, "substr(scheduled_departure, 1, 10) BETWEEN '2013-04-01' AND '2013-07-31'"))
    assert f"weather: AUC {auc:.3f}" in tab.drawn("roc")
    assert float(tab.download("sides")[0]["weather"]) == pytest.approx(auc, abs=1e-12)
    months = (
        "SELECT auc FROM rocmon_metrics WHERE grain = 'month' AND window_date BETWEEN '2013-04-01' AND '2013-07-01'"
    )
    live, weather = (sql(f"{months} AND model = '{model}' ORDER BY window_start") for model in ("live", "weather"))
    gaps = [one["auc"] - other["auc"] for one, other in zip(live, weather, strict=True)]
    assert tab.traces("difference")["live − weather"]["y"] == pytest.approx(gaps)

    assert tab.choose("And", "schedule").page.locator(".verdict").count() == 3
    assert "Cannot tell yet" in tab.fill("to", "2013-04-05").text


def test_compare_sets_a_model_against_its_own_past(tab, demo_url, sql):
    tab.open(demo_url, "compare?model=weather&metric=sensitivity").choose("Against", "Itself, in another period")
    assert "weather (2013-07-02 to 2013-12-31)" in tab.text
    tab.fill("from", "2013-07-01").fill("to", "2013-07-31").fill("against_to", "2013-01-31")
    assert "weather (2013-01-01 to 2013-01-31) is better than weather (2013-07-01 to 2013-07-31)" in tab.text
    months = sql("SELECT tp FROM rocmon_metrics WHERE model = 'weather' AND grain = 'month' ORDER BY window_start")
    caught = {row[0]: row[1:3] for row in tab.rows("sides")}["True positives"]
    assert caught == [f"{months[place]['tp']:,}" for place in (6, 0)]
    assert "do not overlap" in tab.fill("against_to", "2013-07-15").text


def test_alerts_and_passes_are_those_in_the_store(tab, demo_url, sql):
    tab.open(demo_url, "alerts")
    shown = [int(row["id"]) for table in ("firing", "past") for row in tab.download(table)]
    assert sorted(shown) == [row["id"] for row in sql("SELECT id FROM rocmon_alerts ORDER BY id")]
    (run,) = sql("SELECT * FROM rocmon_runs")
    assert tab.click("Service").rows("passes")[0][4:6] == [f"{run['rows_read']:,}", f"{run['windows_written']:,}"]


def test_metric_explains_itself_on_focus_and_charts_follow_the_theme(tab, demo_url):
    tab.open(demo_url, "trends?model=weather").page.locator(".tile", has_text="PPV").focus()
    assert "precision" in tab.page.get_by_role("tooltip").inner_text()
    light = tab.traces("trend")["Sensitivity"]["line"]["color"]
    tab.page.get_by_role("button", name="Switch to the dark theme").click()
    assert tab.settle().traces("trend")["Sensitivity"]["line"]["color"] != light
    tab.page.get_by_role("button", name="Switch to the light theme").click()
    tab.page.evaluate("localStorage.clear()")


@pytest.mark.parametrize(
    ("path", "words", "way_out"),
    [
        ("trends?model=wether", 'Did you mean "weather"?', "See all models"),
        ("roc?model=weather&from=2020-01-01", "no predictions for these dates", "Show everything"),
        ("threshold?model=weather&from=soon&cutoff=nan&miss=-1", '"soon" is not a date', "Show all dates"),
        ("nowhere/at/all", "no such page", "See all models"),
    ],
)
def test_a_bad_address_says_what_to_do_next(tab, demo_url, path, words, way_out):
    assert words in tab.open(demo_url, path).text
    assert tab.click(way_out).page.locator(".nothing").count() == 0
