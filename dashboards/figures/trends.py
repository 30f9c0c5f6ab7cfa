"""A metric over time, above volume, prevalence and the share labelled."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import groupby, zip_longest

from rocmon.dashboards import words
from rocmon.dashboards.data.trends import Mark, Point, Trend
from rocmon.dashboards.figures import style
from rocmon.dashboards.figures.style import AMBER, BLUE, GREY, INK, MUTED, VERMILION, Figure, Part
from rocmon.metrics.catalog import METRICS

_FEW = 120
"""Up to this many windows each get a dot and a bar."""
_MAIN, _PANEL, _GAP = 290, 40, 32
"""Heights in pixels."""
_MARGIN = {"l": 48, "r": 12, "t": 30, "b": 36}


def trend_figure(trend: Trend, chosen: Point | None = None, context: bool = True) -> Figure:
    panels = list(_panels(trend)) if context else []
    height = _MAIN + len(panels) * (_PANEL + _GAP) if context else _MAIN * 2 // 3
    floor = len(panels) * (_PANEL + _GAP) / height
    shapes = [_stretch(mark, style.faded(VERMILION, 0.08)) for mark in trend.alerts]
    shapes += [style.upright(mark.start, MUTED, "dot") for mark in trend.threshold_changes]
    notes = [_note(mark.text, x=mark.start, y=1, yanchor="top") for mark in trend.threshold_changes]
    if period := trend.baseline_period:
        shapes.append(_stretch(period, style.faded(GREY, 0.16)))
        notes.append(_note(period.text, x=period.start, y=floor, yanchor="bottom"))
    if chosen:
        shapes.append(style.upright(chosen.time, INK, width=1))
    traces, axes = [*_measured_band(trend), *_estimate(trend), *_values(trend), *_marks(trend, floor)], {}
    for place, (title, trace, axis) in enumerate(reversed(panels)):
        bottom = place * (_PANEL + _GAP) / height
        traces.append(trace | {"yaxis": f"y{place + 3}"})
        axes[f"yaxis{place + 3}"] = axis | {"domain": [bottom, bottom + _PANEL / height]}
        notes.append(_note(title, xref="paper", x=0, y=bottom + _PANEL / height, yanchor="bottom"))
    return style.figure(
        [*traces, _hover(trend)],
        height + _MARGIN["t"] + _MARGIN["b"],
        margin=_MARGIN,
        hovermode="x",
        hoversubplots="axis",
        hoverdistance=-1,
        bargap=0.25,
        xaxis=style.axis(type="date", anchor="y2", showgrid=False, range=_time_range(trend)),
        yaxis=style.metric_axis(trend.metric, domain=[floor, 1]),
        # Unseen and as tall as the figure, so that a window can be pointed at from any panel.
        yaxis2=style.axis(domain=[0, 1], range=[0, 1], visible=False),
        shapes=shapes,
        annotations=notes,
        **axes,
    )


def _time_range(trend: Trend) -> list[datetime]:
    """Half a window of room at each end, so that the slider below lines up."""
    first, last = (datetime.fromisoformat(trend.points[place].time) for place in (0, -1))
    room = max(timedelta(seconds=trend.windows[0].end - trend.windows[0].start) * 0.6, (last - first) / 100)
    return [first - room, last + room]


def _settled(trend: Trend, column: str) -> tuple[list[str], list[float | None]]:
    return style.broken(trend.points, (w.numbers[column] if w.status == "final" else None for w in trend.windows))


def _measured_band(trend: Trend) -> Iterator[Part]:
    if METRICS[trend.metric].has_interval:
        (times, lows), (_, highs) = (_settled(trend, f"{trend.metric}_{end}") for end in ("low", "high"))
        yield _band(times, lows, highs, BLUE, "95% interval") | {"legendrank": 2}


def _estimate(trend: Trend) -> Iterator[Part]:
    """It sets out from the measured value before it, so that it reads as the line going on."""
    if not (estimates := trend.estimated.estimates):
        return
    windows, metric = trend.windows, trend.metric

    def joined(column: str) -> Iterator[float | None]:
        for window, after in zip_longest(windows, windows[1:]):
            leads = after and after.start in estimates and after.start == window.end and window.status == "final"
            own = estimates.get(window.start)
            yield own[column] if own else window.numbers[metric] if leads else None

    (times, values), (_, lows), (_, highs) = (style.broken(trend.points, joined(c)) for c in METRICS[metric].columns)
    yield _band(times, lows, highs, AMBER, "Estimate's band") | {"legendrank": 4}
    yield style.line(times, values, AMBER, "Estimate", 2 if len(windows) <= _FEW else 1.25, "dash", legendrank=3)
    around = [None, *values, None]
    if alone := [p for p, value in enumerate(values) if value is not None and around[p] is around[p + 2] is None]:
        yield style.dots([times[p] for p in alone], [values[p] for p in alone], AMBER, "", 8, "diamond-open")


def _band(
    times: Sequence[str], lows: Sequence[float | None], highs: Sequence[float | None], colour: str, name: str
) -> Part:
    x: list[str | None] = []
    y: list[float | None] = []
    for is_gap, run in groupby(range(len(times)), lambda place: lows[place] is None):
        if not is_gap:
            places = list(run)
            x += [*(times[place] for place in places + places[::-1]), None]
            y += [*(lows[place] for place in places), *(highs[place] for place in places[::-1]), None]
    # The outline is all that shows of a window between two gaps.
    colour = style.faded(colour, 0.17)
    return style.line(x, y, colour, name, 1, fill="toself", fillcolor=colour)


def _values(trend: Trend) -> Iterator[Part]:
    metric, is_few = trend.metric, len(trend.points) <= _FEW
    times, values = _settled(trend, metric)
    yield style.line(times, values, BLUE, METRICS[metric].title, 2 if is_few else 1.25, legendrank=1)
    around = [None, *values, None]
    dotted = [
        p for p, value in enumerate(values) if value is not None and (is_few or around[p] is around[p + 2] is None)
    ]
    yield style.dots([times[place] for place in dotted], [values[place] for place in dotted], BLUE, size=6)

    defined = [(p.time, w) for p, w in zip(trend.points, trend.windows, strict=True) if w.numbers[metric] is not None]
    for name, colour, symbol, chosen in (
        ("Not final yet", BLUE, "circle-open", [(time, w.numbers) for time, w in defined if w.status != "final"]),
        ("Held", INK, "square-open", [(time, w.numbers) for time, w in defined if w.held]),
    ):
        if chosen:
            trace = style.dots([time for time, _ in chosen], [n[metric] for _, n in chosen], colour, name, 8, symbol)
            if name != "Held" and METRICS[metric].has_interval:
                triples = ((n.defined(metric), *interval) for _, n in chosen if (interval := n.interval(metric)))
                trace["error_y"] = style.whiskers(triples, style.faded(BLUE, 0.35))
            yield trace


def _marks(trend: Trend, floor: float) -> Iterator[Part]:
    if trend.baseline is not None:
        # What came before the baseline, perhaps under another threshold, is not judged against it.
        ends = [trend.baseline_period.start if trend.baseline_period else trend.points[0].time, trend.points[-1].time]
        name = f"Baseline {words.number(trend.metric, trend.baseline)}"
        yield style.line(ends, [trend.baseline] * 2, MUTED, name, 1.5, "dash")
    if times := [point.time for point, reason in zip(trend.points, trend.reasons, strict=True) if reason]:
        yield style.dots(times, [floor + 0.015] * len(times), MUTED, "Undefined", 6, "x-thin", yaxis="y2")
    if times := [mark.start for mark in trend.alerts]:
        yield style.dots(times, [0.985] * len(times), VERMILION, "Alert", 12, "triangle-down", yaxis="y2")


def _panels(trend: Trend) -> Iterator[tuple[str, Part, Part]]:
    """The title, trace and axis of each small chart below the metric's."""
    points, numbers = trend.points, [window.numbers for window in trend.windows]
    from_zero: Part = {"rangemode": "tozero", "nticks": 3}
    volume = _thin(points, volumes := [each["n"] for each in numbers])
    if len(points) <= _FEW:
        volume = {"type": "bar", "x": [point.time for point in points], "y": volumes, "marker": {"color": GREY}}
        volume |= {"hoverinfo": "skip", "showlegend": False}
    yield "Predictions", volume, style.axis(tickformat="~s", **from_zero)
    prevalences = [each["prevalence"] for each in numbers]
    yield "Prevalence", _thin(points, prevalences), style.metric_axis("prevalence", **from_zero)
    labelled = [each.labelled_share for each in numbers]
    yield "Labelled", _thin(points, labelled), style.share_axis(range=[0, 1.08], tickvals=[0, 1])
    if psi := trend.estimated.psi:
        shifts = _thin(points, [psi.get(window.start) for window in trend.windows]) | {"name": "PSI"}
        yield "Shift of the scores (PSI)", shifts, style.axis(**from_zero)


def _thin(points: Sequence[Point], values: Sequence[float | None]) -> Part:
    dotted = {"mode": "lines+markers", "marker": {"size": 3}} if len(points) <= _FEW else {}
    return style.line(*style.broken(points, values), MUTED, width=1.25) | dotted


def _hover(trend: Trend) -> Part:
    metric, texts = trend.metric, []
    for point, window, reason in zip(trend.points, trend.windows, trend.reasons, strict=True):
        numbers, spread = window.numbers, words.interval(metric, window.numbers)
        value = reason or f"<b>{words.number(metric, numbers[metric])}</b>{f' ({spread})' if spread else ''}"
        if estimate := trend.estimated.estimates.get(window.start):
            value += f"<br>Estimate: {words.number(metric, estimate[metric])} ({words.interval(metric, estimate)})"
        shift = trend.estimated.psi.get(window.start)
        texts.append(
            f"<b>{point.label}</b> · {window.status}{', held' * window.held}<br>{METRICS[metric].title}: {value}<br>"
            f"{numbers['n']:,} predictions, {words.percent(numbers.labelled_share)} labelled<br>"
            f"Prevalence {words.percent(numbers['prevalence'])}{'' if shift is None else f', PSI {shift:.2f}'}"
        )
    more = style.hovering(texts) | style.choosing("window", [point.key for point in trend.points])
    return style.line([point.time for point in trend.points], [0.9] * len(texts), BLUE, width=0, yaxis="y2", **more)


def _stretch(mark: Mark, colour: str) -> Part:
    place = {"x0": mark.start, "x1": mark.end, "yref": "y domain", "y0": 0, "y1": 1}
    return {"type": "rect", "fillcolor": colour, "line": {"width": 0}, "layer": "below"} | place


def _note(text: str, **place: object) -> Part:
    return {"text": text, "showarrow": False, "yref": "paper", "xanchor": "left", "font": {"size": 11}} | place
