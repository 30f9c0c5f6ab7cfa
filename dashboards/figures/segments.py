"""Groups against the rest, overall and through time."""

from collections.abc import Mapping, Sequence

from rocmon.comparison.groups import Contrast
from rocmon.dashboards import words
from rocmon.dashboards.data.segments import Heat
from rocmon.dashboards.figures import style
from rocmon.dashboards.figures.style import BLUE, GREY, MUTED, NEUTRAL, VERMILION, Figure, Part
from rocmon.metrics.catalog import METRICS

_ROW = 24
_LONGEST_NAME = 22
_STRONGEST_GAP = 0.15


def forest_figure(metric: str, groups: Mapping[str, Contrast], whole: float | None) -> Figure:
    """Each group's value and interval, against a line for the whole model."""
    rows = [(row, *item) for row, item in enumerate(groups.items()) if item[1].interval]
    traces = []
    for name, colour, symbol in (
        ("Lower", VERMILION, "triangle-left"),
        ("Higher", BLUE, "triangle-right"),
        ("In line", MUTED, "circle"),
        ("Too few to tell", GREY, "circle-open"),
        ("Not judged", GREY, "circle-open"),
    ):
        if own := [(row, value, each) for row, value, each in rows if each.words == name]:
            triples = [each.interval for *_, each in own if each.interval]
            tips = style.hovering([f"<b>{style.text(value)}</b><br>{_tip(metric, each)}" for _, value, each in own])
            x, y = [value for value, *_ in triples], [row for row, *_ in own]
            traces.append(style.dots(x, y, colour, name, 10, symbol, error_x=style.whiskers(triples, colour), **tips))
    return style.figure(
        traces,
        _height(len(groups)),
        xaxis=style.metric_axis(metric, METRICS[metric].title),
        yaxis=_names(list(groups)),
        shapes=[] if whole is None else [style.upright(whole, MUTED, "dash")],
    )


def heat_figure(metric: str, heat: Heat) -> Figure:
    """Coloured by the gap to the rest, where that is more than chance."""
    x: list[str] = []
    columns: list[int | None] = []
    for place, point in enumerate(heat.points):
        # Windows stand side by side, so missing ones need a blank column to show.
        x += [" " * (place + 1), point.label] if point.after_gap else [point.label]
        columns += [None, place] if point.after_gap else [place]
    cells = [[None if place is None else row[place] for place in columns] for row in heat.cells]
    tips = [
        [cell and f"<b>{style.text(value)}</b> · {at}<br>{_tip(metric, cell)}" for at, cell in zip(x, row, strict=True)]
        for value, row in zip(heat.values, cells, strict=True)
    ]
    key = {
        "orientation": "h",
        "x": 1,
        "xanchor": "right",
        "y": 1,
        "yanchor": "bottom",
        "thickness": 8,
        "outlinewidth": 0,
    }
    key |= {"len": 220, "lenmode": "pixels", "tickvals": [-0.11, 0, 0.11], "ticktext": ["Lower", "In line", "Higher"]}
    trace = {
        "type": "heatmap",
        "z": [[cell and _gap(cell) for cell in row] for row in cells],
        "zmin": -_STRONGEST_GAP,
        "zmax": _STRONGEST_GAP,
        "colorscale": style.scale([VERMILION, NEUTRAL, BLUE]),
        "colorbar": key,
        "xgap": 1,
        "ygap": 2,
        "hoverongaps": False,
    }
    named = list(range(len(x) // 6, len(x), len(x) // 3 + 1))
    times = style.axis(
        showgrid=False, tickvals=named, ticktext=[x[p].removeprefix("Week of ") for p in named], tickangle=0
    )
    return style.figure([trace | style.hovering(tips)], _height(len(cells)), xaxis=times, yaxis=_names(heat.values))


def _gap(contrast: Contrast) -> float:
    return (
        contrast.interval[0] - contrast.rest if contrast.call and contrast.interval and contrast.rest is not None else 0
    )


def _tip(metric: str, contrast: Contrast) -> str:
    shown = (words.number(metric, each) for each in contrast.interval or ())
    value = "{} ({} to {})".format(*shown) if contrast.interval else "undefined, with too few labelled rows"
    return f"{METRICS[metric].title} {value}<br>The rest: {words.number(metric, contrast.rest)} · {contrast.words}"


def _names(values: Sequence[str]) -> Part:
    """Rows are numbered and not named, or Plotly would read names such as 2024 as numbers or dates."""
    short = [style.text(name, _LONGEST_NAME) for name in values]
    rows = list(range(len(values)))
    return style.axis(tickvals=rows, ticktext=short, range=[len(rows) - 0.5, -0.5], showgrid=False, automargin=True)


def _height(rows: int) -> int:
    return 110 + _ROW * max(rows, 5)
