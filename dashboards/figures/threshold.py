"""The trade-offs of a cut-off."""

from collections.abc import Sequence

import numpy as np

from rocmon.dashboards.data.threshold import Replay
from rocmon.dashboards.figures import style
from rocmon.dashboards.figures.style import AMBER, BLUE, GREY, INK, MUTED, VERMILION, Figure
from rocmon.metrics.catalog import METRICS
from rocmon.metrics.cutoffs import net_benefit
from rocmon.metrics.inputs import Confusion
from rocmon.metrics.numbers import Numbers
from rocmon.metrics.sample import Sample

_HEIGHT = 290
_COLOURS = {"sensitivity": BLUE, "ppv": VERMILION, "specificity": AMBER, "flag_rate": MUTED}
_DASHES = {"specificity": "dash", "flag_rate": "dot"}
_TIP = "%{y:.1%}"


def trade_off_figure(sample: Sample, stops: Sequence[float], cutoff: float) -> Figure:
    """The rates at each of the slider's stops."""
    sweep = sample.sweep
    places = sweep.scores.searchsorted(sweep.sign * np.array(stops))
    reached = places < len(sweep.scores)
    x, more = np.array(stops)[reached].tolist(), {"hovertemplate": _TIP}
    traces = [
        style.line(
            x, sweep.rate(name)[places[reached]], colour, METRICS[name].title, 2, _DASHES.get(name, "solid"), **more
        )
        | style.choosing("cutoff", x)
        for name, colour in _COLOURS.items()
    ]
    return style.figure(
        traces,
        _HEIGHT,
        margin={"l": 48, "r": 12, "t": 30, "b": 24},
        hovermode="x unified",
        xaxis=style.axis(range=[stops[0], stops[-1]], showgrid=False),
        yaxis=style.share_axis(),
        shapes=[style.upright(cutoff, INK)],
    )


def replay_figure(replay: Replay) -> Figure:
    traces = []
    for name in "sensitivity", "ppv":
        title, colour = METRICS[name].title, _COLOURS[name]
        actual = style.broken(replay.points, (numbers[name] for numbers in replay.actual))
        supposed = style.broken(replay.points, (numbers[name] if numbers else None for numbers in replay.supposed))
        traces.append(
            style.line(*supposed, colour, title, hovertemplate=_TIP, mode="lines+markers", marker={"size": 4})
        )
        if any(value is not None for value in actual[1]):
            traces.append(style.line(*actual, colour, f"{title} as it was", 1, "dot", hovertemplate=_TIP))
    x = style.axis(type="date", showgrid=False)
    return style.figure(traces, _HEIGHT + 20, hovermode="x unified", xaxis=x, yaxis=style.share_axis())


def net_benefit_figure(numbers: Numbers, risk: float) -> Figure:
    """A decision curve for one cut-off, with a line at the risk that the costs imply."""
    matrix, prevalence = numbers.matrix, numbers.defined("prevalence")
    everyone = Confusion(matrix.tp + matrix.fn, matrix.fp + matrix.tn, 0 * matrix.fn, 0 * matrix.tn)
    risks = np.linspace(0, min(max(3 * prevalence, 1.5 * risk), max(0.95, risk)), 60)
    more = {"hovertemplate": "%{y:.4f}"}
    traces = [
        style.line(risks, net_benefit(matrix, risks), BLUE, "Cut-off", 2, "solid", **more),
        style.line(risks, net_benefit(everyone, risks), VERMILION, "Flag all", 1.5, "dash", **more),
        style.line(risks, 0 * risks, GREY, "None", 1.5, "solid", **more),
    ]
    return style.figure(
        traces,
        _HEIGHT - 60,
        hovermode="x unified",
        xaxis=style.axis("Risk at which acting pays", tickformat=".3~%", showgrid=False),
        yaxis=style.axis("Net benefit", range=[-prevalence / 4, prevalence * 1.05]),
        shapes=[style.upright(risk, INK, "dot", 1)],
    )
