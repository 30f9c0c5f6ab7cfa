"""The dashboard's own Dash components. Their other halves are in assets/, as plain scripts.

Dash tracks every component and walks every property, which takes seconds for a table or for a figure of thousands
of points. So each of these is one component, and takes its bulk as one JSON text.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from typing import Any

import orjson
from dash.development.base_component import Component

from rocmon.dashboards.figures.style import ON_DARK, Figure

PLOTLY = resources.files("plotly") / "package_data" / "plotly.min.js"

Changes = Mapping[str, str | None]
"""What to set in the address. None removes a choice."""


class Own(Component):
    _namespace = "rocmon"
    _children_props: list[str] = []  # noqa: RUF012
    _base_nodes = ["children"]  # noqa: RUF012

    def __init__(self, kind: str, /, **properties: Any) -> None:
        self._type = kind
        self._prop_names = self.available_properties = list(properties)
        self._valid_wildcard_attributes = self.available_wildcard_properties = []
        super().__init__(**properties)  # type: ignore[no-untyped-call]


@dataclass(frozen=True)
class Option:
    label: str
    changes: Changes
    chosen: bool = False
    group: str = ""


def as_json(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY, default=lambda array: array.tolist()).decode()


def router(prefix: str) -> Own:
    """Turns each change of the address into a `request`, and is told by `answer` when that has been drawn."""
    return Own("Router", id="router", prefix=prefix, request=None, answer=None)


def chart(name: str, description: str, figure: Figure) -> Own:
    height = figure["layout"]["height"]
    return Own("Chart", id=f"chart-{name}", label=description, figure=as_json(figure), height=height, onDark=ON_DARK)


def select(label: str, options: Sequence[Option]) -> Own:
    return Own("Select", label=label, options=as_json(options))


def field(label: str, name: str, value: str, kind: str, clears: Sequence[str] = (), **attributes: Any) -> Own:
    """An input of some HTML type for one choice in the address."""
    return Own("Field", label=label, name=name, value=value, kind=kind, clears=clears, attributes=attributes)


def slider(label: str, name: str, stops: Sequence[tuple[str | None, str]], place: int) -> Own:
    """Each stop is a value for the address and the words for it."""
    return Own("Slider", id=f"slider-{name}", label=label, name=name, stops=as_json(stops), place=place)
