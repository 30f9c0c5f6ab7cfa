"""Specs as Dash components. The dashboard's own components have their other halves in assets/, as plain scripts.

Dash tracks every component and walks every property, which takes seconds for a table or for a figure of thousands
of points. So each of these is one component, and takes its bulk as one JSON text.
"""

from typing import Any

from dash import html
from dash.development.base_component import Component

from rocmon.dashboards.figures.style import ON_DARK
from rocmon.dashboards.ui import specs
from rocmon.dashboards.ui.specs import Content, Spec, as_json
from rocmon.dashboards.ui.tables import Table
from rocmon.dashboards.view import Address


class CustomComponent(Component):
    _namespace = "rocmon"
    _children_props: list[str] = []  # noqa: RUF012
    _base_nodes = ["children"]  # noqa: RUF012

    def __init__(self, kind: str, /, **properties: Any) -> None:
        self._type = kind
        self._prop_names = self.available_properties = list(properties)
        self._valid_wildcard_attributes = self.available_wildcard_properties = []
        super().__init__(**properties)  # type: ignore[no-untyped-call]


def components(content: Content, address: Address) -> list[Component | str | None]:
    return [_component(spec, address) for spec in content]


def _component(spec: Spec, address: Address) -> Component | str | None:
    match spec:
        case specs.Block(tag, children, kind, attributes):
            element: Component = getattr(html, tag.title())(
                components(children, address), className=kind or None, **attributes
            )
            return element
        case specs.Chart(name, description, figure):
            height = figure["layout"]["height"]
            return CustomComponent(
                "Chart", id=f"chart-{name}", label=description, figure=as_json(figure), height=height, onDark=ON_DARK
            )
        case Table():
            return CustomComponent("Table", id=f"table-{spec.name}", content=as_json(spec.page(address)))
        case specs.Tiles(name, cells):
            return CustomComponent("Tiles", id=f"tiles-{name}", tiles=as_json(list(cells.items())))
        case specs.Select(label, options):
            return CustomComponent("Select", label=label, options=as_json(options))
        case specs.Slider(label, name, stops, place):
            return CustomComponent(
                "Slider", id=f"slider-{name}", label=label, name=name, stops=as_json(stops), place=place
            )
        case specs.Field() | specs.Snippet():
            return CustomComponent(type(spec).__name__, **vars(spec))
    return spec
