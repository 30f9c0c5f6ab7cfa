"""The pages, in the order of the menu. To add one, write its `layout` and list it here."""

from dataclasses import dataclass

from rocmon.dashboards.pages import alerts, compare, overview, roc, segments, service, threshold, trends
from rocmon.dashboards.ui.controls import Layout
from rocmon.dashboards.ui.specs import Content
from rocmon.dashboards.view import NothingToShowError, View


@dataclass(frozen=True)
class Page:
    title: str
    layout: Layout
    about_a_model: bool = True


PAGES = {
    "": Page("Overview", overview.layout, about_a_model=False),
    "trends": Page("Trends", trends.layout),
    "roc": Page("ROC over time", roc.layout),
    "threshold": Page("Threshold", threshold.layout),
    "segments": Page("Segments", segments.layout),
    "compare": Page("Compare", compare.layout),
    "alerts": Page("Alerts", alerts.layout, about_a_model=False),
    "service": Page("Service", service.layout, about_a_model=False),
}


def layout_of(view: View) -> Content:
    if view.page not in PAGES:
        raise NothingToShowError("There is no such page", "Check the address.", ("See all models", view.fresh("")))
    return PAGES[view.page].layout(view)
