"""Several models or periods in one chart."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle

import numpy as np

from rocmon.arrays import Floats
from rocmon.comparison.compare import Comparison
from rocmon.dashboards import words
from rocmon.dashboards.data.roc import curve_of
from rocmon.dashboards.figures import style
from rocmon.dashboards.figures.roc import curve_traces, roc_plane
from rocmon.dashboards.figures.style import AMBER, BLUE, GREY, INK, MUTED, VERMILION, Figure, Part
from rocmon.metrics.catalog import METRICS
from rocmon.metrics.sample import Sample
from rocmon.windows import Day, date_of

# Colour alone would not tell them apart on paper, or for everyone.
_LOOKS = [
    (BLUE, "solid", "circle"),
    (VERMILION, "dash", "diamond"),
    (INK, "dot", "square"),
    (AMBER, "dashdot", "triangle-up"),
    (MUTED, "solid", "triangle-down"),
    (BLUE, "dot", "cross"),
    (VERMILION, "solid", "x"),
    (INK, "longdash", "star"),
]
_LOW, _TALL = 250, 560
_FEW = 60
_LONGEST_NAME = 40


def overlay_figure(samples: Mapping[str, Sample]) -> Figure:
    """Each one's ROC curve, with its AUC in the legend and a mark at its cut-off."""
    traces: list[Part] = []
    for (name, sample), look in zip(samples.items(), cycle(_LOOKS)):
        if curve := curve_of(style.text(name), sample):
            auc = "≈ " * sample.is_approximate("auc") + words.number("auc", sample.numbers["auc"])
            line, *mark = curve_traces(curve, *look)
            traces += [line | {"name": f"{style.text(name, _LONGEST_NAME)}: AUC {auc}"}, *mark]
    return roc_plane(traces, _TALL)


def sides_figure(comparison: Comparison, alone: bool) -> Figure:
    """The metric of each side over time."""
    named = [(side.name, values) for side, values in zip(comparison.sides, comparison.trend.values, strict=True)]
    return _over_time(comparison, list(_lines(comparison, named, _LOOKS)), [], _TALL if alone else _LOW)


def difference_figure(comparison: Comparison) -> Figure:
    """The first side minus each other one, in that one's colour. For one pair, the verdict's interval too."""
    first, *others = comparison.sides
    named = [(f"{first.name} − {side.name}", comparison.trend.difference(0, at)) for at, side in enumerate(others, 1)]
    across = {"xref": "paper", "x0": 0, "x1": 1, "layer": "below"}
    shapes = [across | {"type": "line", "y0": 0, "y1": 0, "line": {"color": MUTED, "width": 1}}]
    found = comparison.verdicts[0, 1].difference
    if len(others) == 1 and np.isfinite(found.low):
        fill = {
            "fillcolor": style.faded(GREY, 0.3),
            "line": {"width": 0},
            "name": "95% interval of the mean",
            "showlegend": True,
        }
        shapes.append(across | fill | {"type": "rect", "y0": found.low, "y1": found.high})
    return _over_time(comparison, list(_lines(comparison, named, _LOOKS[1:])), shapes, _LOW)


def _lines(
    comparison: Comparison, named: Sequence[tuple[str, Floats]], looks: Sequence[tuple[str, str, str]]
) -> Iterator[Part]:
    trend, tip = comparison.trend, "%{y:.1%}" if METRICS[comparison.metric.name].is_percent else "%{y:.3f}"
    window = comparison.sides[0].tallies.calendar.window
    ends = np.array([window(trend.grain, day).days.end for day in trend.days.tolist()], np.int64)
    after_gaps = np.flatnonzero(ends[:-1] < trend.days[1:]) + 1
    x = [date_of(Day(day)) for day in np.insert(trend.days, after_gaps, ends[after_gaps - 1]).tolist()]
    for (name, values), (colour, _, symbol) in zip(named, looks, strict=False):
        marker = {"size": 5 if len(x) <= _FEW else 2.5, "symbol": symbol}
        more: Part = {"mode": "lines+markers", "marker": marker, "hovertemplate": tip}
        y = np.insert(values, after_gaps, np.nan)
        yield style.line(x, y, colour, style.text(name, _LONGEST_NAME), 1.5 if len(x) <= _FEW else 1, **more)


def _over_time(comparison: Comparison, traces: Sequence[Part], shapes: Sequence[Part], height: int) -> Figure:
    x, y = style.axis(type="date", showgrid=False), style.metric_axis(comparison.metric.name)
    margin = {"l": 48, "r": 12, "t": 30, "b": 36}
    return style.figure(traces, height, hovermode="x unified", margin=margin, xaxis=x, yaxis=y, shapes=shapes)
