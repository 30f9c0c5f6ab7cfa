"""ROC, precision-recall, calibration and the distribution of scores."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from rocmon.dashboards import words
from rocmon.dashboards.data.roc import Curve, Distribution, Reliability, curve_places
from rocmon.dashboards.data.trends import Point
from rocmon.dashboards.figures import style
from rocmon.dashboards.figures.style import BLUE, GREY, INK, MUTED, VERMILION, Figure, Part
from rocmon.metrics.sample import Sample

_SMALL = 205
_SHADES = 12
"""Curves of one shade share a trace, since each trace takes its time to draw."""


def roc_figure(over_time: Sequence[tuple[Point, Curve]], chosen: Curve | None, baseline: Curve | None) -> Figure:
    traces = [*_faint(over_time), *_trail(over_time)]
    traces += curve_traces(baseline, VERMILION, "dash", "diamond") if baseline else []
    traces += curve_traces(chosen, INK, "solid", "circle") if chosen else []
    return roc_plane(traces, 620)


def roc_plane(traces: Sequence[Part], height: int) -> Figure:
    return style.figure(
        [style.line([0, 1], [0, 1], GREY, "Chance", 1, "dot", legendrank=1004), *traces],
        height,
        meta={"square": True},
        xaxis=style.share_axis("False positive rate (1 − specificity)"),
        yaxis=style.share_axis("Sensitivity"),
    )


def curve_traces(curve: Curve, colour: str, dash: str, symbol: str) -> Iterator[Part]:
    """The line, and its operating point if it has one."""
    yield style.line(curve.fpr, curve.tpr, colour, curve.label, 2.5, dash, **style.hovering(_tips(curve)))
    if curve.operating:
        x, y = curve.operating
        yield style.dots([x], [y], colour, "", 15, symbol, **style.hovering([_operating_tip(curve)]))


def precision_recall_figure(sample: Sample) -> Figure:
    sweep, places, numbers = sample.sweep, curve_places(sample), sample.numbers
    tip = "Threshold %{customdata:.4~g}<br>Sensitivity %{x:.1%}<br>PPV %{y:.1%}<extra></extra>"
    x, y = sweep.rate("sensitivity")[places], sweep.rate("ppv")[places]
    traces = [
        style.line([0, 1], [numbers["prevalence"]] * 2, GREY, "Chance", 1, "dot"),
        style.line(x, y, BLUE, customdata=sweep.cutoffs[places], hovertemplate=tip),
    ]
    if numbers["ppv"] is not None:
        traces.append(style.dots([numbers["sensitivity"]], [numbers["ppv"]], INK, "Operating point", 10))
    return style.figure(traces, _SMALL, xaxis=style.share_axis("Sensitivity (recall)"), yaxis=style.share_axis("PPV"))


def calibration_figure(bins: Reliability) -> Figure:
    seen = bins.observed
    tip = "Predicted %{x:.1%}<br>Observed %{y:.1%}<br>%{customdata:,} rows<extra></extra>"
    whiskers = style.whiskers(zip(seen.value, seen.low, seen.high, strict=True), style.faded(BLUE, 0.45))
    traces = [
        style.line([0, 1], [0, 1], GREY, "Perfect", 1, "dot"),
        style.dots(
            bins.predicted, seen.value, BLUE, "Ten bins", customdata=bins.rows, hovertemplate=tip, error_y=whiskers
        ),
    ]
    return style.figure(traces, _SMALL, xaxis=style.share_axis("Predicted"), yaxis=style.share_axis("Observed"))


def distribution_figure(distribution: Distribution, threshold: float | None) -> Figure:
    traces = []
    for name, shares, colour in (
        ("Negatives", distribution.negatives, BLUE),
        ("Positives", distribution.positives, VERMILION),
    ):
        tip = f"%{{y:.1%}} of {name.lower()} near %{{x:.3~g}}<extra></extra>"
        x, y = np.repeat(distribution.edges, 2)[1:-1], np.repeat(shares, 2)
        fill = {"fill": "tozeroy", "fillcolor": style.faded(colour, 0.16)}
        traces.append(style.line(x, y, colour, name, 1.5, hovertemplate=tip, **fill))
    return style.figure(
        traces,
        _SMALL,
        xaxis=style.axis("Score", showgrid=False),
        yaxis=style.axis("Share of class", tickformat=".0%", rangemode="tozero"),
        shapes=[] if threshold is None else [style.upright(threshold, INK)],
    )


def _faint(over_time: Sequence[tuple[Point, Curve]]) -> Iterator[Part]:
    last = max(len(over_time) - 1, 1)
    for shade, run in groupby(enumerate(over_time), lambda each: round(each[0] / last * _SHADES)):
        x: list[Any] = []
        y: list[Any] = []
        tips: list[Any] = []
        keys: list[Any] = []
        for _, (point, curve) in run:
            x += [*curve.fpr.round(4).tolist(), None]
            y += [*curve.tpr.round(4).tolist(), None]
            tips += [*_tips(curve), None]
            keys += [point.key] * (len(curve.fpr) + 1)
        colour = style.faded(style.time_colour(shade / _SHADES), 0.35 if len(over_time) > 20 else 0.75)
        yield style.line(x, y, colour, width=1.1, **style.hovering(tips), **style.choosing("window", keys))


def _trail(over_time: Sequence[tuple[Point, Curve]]) -> Iterator[Part]:
    """The operating points in order of time. Their colour bar is the key to the curves too."""
    if not over_time:
        return
    last = max(len(over_time) - 1, 1)
    x, y = zip(*(curve.operating or (None, None) for _, curve in over_time), strict=True)
    tips = [_operating_tip(curve) for _, curve in over_time]
    more = style.hovering(tips) | style.choosing("window", [point.key for point, _ in over_time])
    trail = style.dots(x, y, list(range(len(x))), "Operating point" * any(c.operating for _, c in over_time), 9, **more)
    named = sorted({0, len(x) // 2, len(x) - 1})
    key = {"x": 0.97, "xanchor": "right", "y": 0.04, "yanchor": "bottom", "len": 0.3, "thickness": 8, "outlinewidth": 0}
    key |= {"tickvals": named, "ticktext": [over_time[place][0].label for place in named], "tickfont": {"size": 11}}
    trail["marker"] |= {"colorscale": style.scale(style.TIME), "cmin": 0, "cmax": last, "colorbar": key}
    yield trail | {"mode": "lines+markers", "line": {"color": style.faded(MUTED, 0.5), "width": 1}}


def _tips(curve: Curve) -> list[str]:
    cutoffs = ("Nothing flagged" if math.isnan(each) else f"Threshold {each:.6g}" for each in curve.cutoffs.tolist())
    rates = map(_rates, curve.fpr.tolist(), curve.tpr.tolist(), strict=True)
    return [f"<b>{curve.label}</b><br>{cutoff}<br>{rate}" for cutoff, rate in zip(cutoffs, rates, strict=True)]


def _operating_tip(curve: Curve) -> str:
    if not curve.operating:
        return ""
    threshold = "" if curve.threshold is None else f", threshold {words.cutoff(curve.threshold)}"
    return f"<b>{curve.label}</b><br>Operating point{threshold}<br>{_rates(*curve.operating)}"


def _rates(fpr: float, tpr: float) -> str:
    return f"Sensitivity {tpr:.1%}<br>Specificity {1 - fpr:.1%}"
