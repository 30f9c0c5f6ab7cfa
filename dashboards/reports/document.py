"""Specs as one HTML file. Only the charts need JavaScript."""

from importlib import resources

import jinja2

from rocmon.dashboards.figures.style import PLOTLY
from rocmon.dashboards.ui.specs import Content, as_json


def document(title: str, content: Content) -> str:
    files = resources.files("rocmon.dashboards")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"as_json": as_json, "kind": lambda spec: type(spec).__name__}
    environment.globals["asset"] = lambda name: (PLOTLY if name == "plotly" else files / name).read_text("utf-8")
    return environment.from_string((files / "reports/document.html").read_text("utf-8")).render(
        title=title, content=content
    )
