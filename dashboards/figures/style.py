"""Colours and the parts that all figures share.

Blue against vermilion, and a time scale that runs from dark to light, survive every common colour blindness.
"""

import html
from collections.abc import Iterable, Sequence
from importlib import resources
from typing import Any

from rocmon.dashboards.data.trends import Point
from rocmon.metrics.catalog import METRICS

PLOTLY = resources.files("plotly") / "package_data" / "plotly.min.js"

Part = dict[str, Any]
Figure = dict[str, Any]

INK, MUTED, GRID, PAPER = "#18212f", "#5b6678", "#e8ebf0", "#ffffff"
BLUE, VERMILION, AMBER, GREY, NEUTRAL = "#1668c4", "#cf4b00", "#b57a00", "#a3adbd", "#eef0f4"
TIME = ("#6547c2", "#3f6cc9", "#2a8cb5", "#27a995", "#79bd4e", "#dcb60f")
ON_DARK = {
    INK: "#eef2f8",
    MUTED: "#9ba7ba",
    GRID: "#273042",
    PAPER: "#161c28",
    BLUE: "#62aaf7",
    VERMILION: "#ff8a50",
    AMBER: "#e9b949",
    GREY: "#5d6a80",
    NEUTRAL: "#262e3e",
}
"""What the page swaps each colour for in the dark theme."""
_FONT = 'Inter, system-ui, -apple-system, "Segoe UI", Roboto, sans-serif'


def text(value: str, longest: int | None = None) -> str:
    """A name from the data, such that Plotly takes none of it for markup or for a template."""
    if longest and len(value) > longest:
        value = f"{value[: longest - 1]}…"
    return html.escape(value, quote=False).replace("%", "&#37;")


def faded(colour: str, opacity: float) -> str:
    """Still in hexadecimal, so that the dark theme finds the colour."""
    return f"{colour}{round(opacity * 255):02x}"


def time_colour(position: float) -> str:
    """The colour at a position from 0 to 1."""
    place = min(int(scaled := position * (len(TIME) - 1)), len(TIME) - 2)
    pairs = zip(bytes.fromhex(TIME[place][1:]), bytes.fromhex(TIME[place + 1][1:]), strict=True)
    return "#" + bytes(round(low + (high - low) * (scaled - place)) for low, high in pairs).hex()


def scale(colours: Sequence[str]) -> list[tuple[float, str]]:
    return [(place / (len(colours) - 1), colour) for place, colour in enumerate(colours)]


def axis(title: str = "", **more: Any) -> Part:
    base = {"gridcolor": GRID, "zeroline": False, "fixedrange": True, "ticks": "", "ticklabelstandoff": 4}
    return base | {"title": {"text": title, "standoff": 8, "font": {"size": 12}}} | more


def share_axis(title: str = "", **more: Any) -> Part:
    return axis(title, **{"tickformat": ".0%", "range": [-0.02, 1.02]} | more)


def metric_axis(metric: str, title: str = "", **more: Any) -> Part:
    return axis(title, tickformat=".4~%" if METRICS[metric].is_percent else "", **more)


def figure(data: Iterable[Part], height: int, **layout: Any) -> Figure:
    base = {
        "height": height,
        "margin": {"l": 56, "r": 12, "t": 30, "b": 44},
        "font": {"family": _FONT, "size": 12, "color": MUTED},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "hovermode": "closest",
        "dragmode": False,
        "hoverlabel": {"bgcolor": PAPER, "bordercolor": GREY, "align": "left", "font": {"color": INK, "family": _FONT}},
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1,
            "yanchor": "bottom",
            "itemclick": False,
            "itemdoubleclick": False,
        },
        "showlegend": True,
    }
    return {"data": list(data), "layout": base | layout}


def line(x: Any, y: Any, colour: str, name: str = "", width: float = 2, dash: str = "solid", **more: Any) -> Part:
    return _trace(x, y, name, more) | {"mode": "lines", "line": {"color": colour, "width": width, "dash": dash}} | more


def dots(x: Any, y: Any, colour: Any, name: str = "", size: float = 7, symbol: str = "circle", **more: Any) -> Part:
    edge = {"color": colour, "width": 1.5} if symbol.endswith(("open", "thin")) else {"color": PAPER, "width": 1}
    marker = {"color": colour, "size": size, "symbol": symbol, "line": edge}
    return _trace(x, y, name, more) | {"mode": "markers", "marker": marker, "cliponaxis": False} | more


def hovering(texts: Sequence[Any]) -> Part:
    return {"hovertext": texts, "hovertemplate": "%{hovertext}<extra></extra>"}


def choosing(name: str, values: Sequence[Any]) -> Part:
    """Makes a click on a trace's point put that point's value into the address, under `name`."""
    return {"meta": {"chooses": name}, "customdata": values}


def upright(x: Any, colour: str, dash: str = "solid", width: float = 1.5) -> Part:
    """A line across the whole height."""
    style = {"color": colour, "width": width, "dash": dash}
    return {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1, "line": style}


def whiskers(values: Iterable[tuple[float, float, float]], colour: str) -> Part:
    """Error bars for triples of value, low and high."""
    triples = list(values)
    below, above = [value - low for value, low, _ in triples], [high - value for value, _, high in triples]
    return {"array": above, "arrayminus": below, "color": colour, "thickness": 1.5, "width": 0}


def broken(points: Sequence[Point], values: Iterable[float | None]) -> tuple[list[str], list[float | None]]:
    """Times and values for a line that does not bridge missing windows."""
    times: list[str] = []
    heights: list[float | None] = []
    for point, value in zip(points, values, strict=True):
        times += [point.time] * (1 + point.after_gap)
        heights += [None, value] if point.after_gap else [value]
    return times, heights


def _trace(x: Any, y: Any, name: str, more: Part) -> Part:
    hover = {} if "hovertemplate" in more else {"hoverinfo": "skip"}
    return {"type": "scatter", "x": x, "y": y, "name": name, "showlegend": bool(name)} | hover
