"""Pages as plain values, with no browser."""

import json

import pytest

from rocmon.dashboards.pages import PAGES, layout_of
from rocmon.dashboards.ui.components import components
from rocmon.dashboards.ui.specs import Chart, find
from rocmon.dashboards.ui.tables import Table
from tests.support.pages import rows_of, spec_on, table_on, viewing
from tests.support.project import picked


@pytest.mark.parametrize("page", PAGES)
def test_unknown_parameters_are_ignored(demo, page):
    def drawn(**choices):
        with viewing(demo, page, **choices) as view:
            components(content := layout_of(view), view)
            return [
                rows_of(content, name, view)
                for name in ("models", "windows", "groups", "sides", "past")
                if find(content, Table, name)
            ]

    assert drawn(base="x", self="y", prefix="z", changes="w") == drawn()


def test_page_number_without_a_table_is_ignored(demo):
    with viewing(demo, "trends", page_="2") as view:
        assert find(layout_of(view), Table, "windows").page(view)["previous"] is None


def test_trend_draws_and_lists_the_stored_windows(demo, sql):
    stored = sql("SELECT * FROM rocmon_metrics WHERE model = 'live' AND grain = 'month' ORDER BY window_start")
    choices, names = {"model": "live", "grain": "month", "metric": "ppv"}, ("n", "tp", "auc_low", "f1", "threshold")
    (line,) = (
        trace
        for trace in spec_on(demo, "trends", Chart, "trend", **choices).figure["data"]
        if trace.get("name") == "PPV"
    )
    assert line["y"] == [row["ppv"] for row in stored]
    listed = table_on(demo, "trends", "windows", **choices)
    assert [picked(row, names) for row in reversed(listed)] == [picked(row, names) for row in stored]


def test_table_is_sorted_searched_and_paged_by_the_address(demo):
    with viewing(demo, "trends", model="live", grain="month", **{"windows.sort": "-n", "windows.page": 2}) as view:
        table = find(layout_of(view), Table, "windows")
        counts = [row["n"] for row in rows_of([table], "windows", view)]
        assert counts == sorted(counts, reverse=True)
        assert picked(table.page(view), ["extent", "next"]) == {"extent": "11 to 12 of 12", "next": None}
    assert [row["model"] for row in table_on(demo, "", "models", search="WEA")] == ["weather"]


def test_each_window_of_a_segment_value_gets_a_curve_through_its_own_operating_point(demo, sql):
    figure = spec_on(demo, "roc", Chart, "roc", model="live", grain="month", segment="origin", value="JFK").figure
    (trail,) = (trace for trace in figure["data"] if trace["name"] == "Operating point")
    stored = sql(
        "SELECT * FROM rocmon_segment_metrics WHERE model = 'live' AND grain = 'month' "
        "AND segment_value = 'JFK' ORDER BY window_start"
    )
    assert list(trail["y"]) == [row["sensitivity"] for row in stored]


def test_page_has_the_calls_of_the_command_and_leads_with_them(demo, project):
    _, *groups = table_on(demo, "segments", "groups", model="live", segment="carrier", metric="mcc")
    options = "--model", "live", "--segment", "carrier", "--metric", "mcc", "--format", "json"
    printed = json.loads(project.cli("compare", "-c", demo, *options).stdout)["groups"]
    calls = {"Lower": "lower", "Higher": "higher"}
    found = [(row["segment_value"], calls.get(row["against_all"])) for row in groups]
    assert found == [(each["segment_value"], each["call"]) for each in printed]
    assert list(dict.fromkeys(call for _, call in found)) == ["lower", "higher", None]
