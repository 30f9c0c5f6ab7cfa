"""A metric over time, above volume, prevalence and the share labelled."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import groupby

from rocmon.dashboards import words
from rocmon.dashboards.data.trend import Mark, Point, Trend
from rocmon.dashboards.figures import style
from rocmon.dashboards.figures.style import AMBER, BLUE, GREY, INK, MUTED, VERMILION, Figure, Part
from rocmon.metrics.catalog import METRICS

_FEW = 120
"""Up to this many windows each get a dot and a bar."""
_PANELS = {"Predictions": [0.28, 0.36], "Prevalence": [0.14, 0.22], "Labelled": [0, 0.08]}


def trend_figure(trend: Trend, chosen: Point | None = None) -> Figure:
    shapes = [_stretch(mark, style.faded(VERMILION, 0.08)) for mark in trend.alerts]
    shapes += [style.upright(mark.start, MUTED, "dot") for mark in trend.threshold_changes]
    notes = [_note(mark.text, x=mark.start, y=1, yanchor="top") for mark in trend.threshold_changes]
    notes += [_note(title, xref="paper", x=0, y=top, yanchor="bottom") for title, (_, top) in _PANELS.items()]
    if period := trend.baseline_period:
        shapes.append(_stretch(period, style.faded(GREY, 0.16)))
        notes.append(_note(period.text, x=period.start, y=0.43, yanchor="bottom"))
    if chosen:
        shapes.append(style.upright(chosen.time, INK, width=1))
    volume, prevalence, labelled = _PANELS.values()
    return style.figure(
        [*_band(trend), *_values(trend), *_marks(trend), *_context(trend), _hover(trend)],
        580,
        margin={"l": 48, "r": 12, "t": 30, "b": 36},
        hovermode="x",
        hoversubplots="axis",
        hoverdistance=-1,
        bargap=0.25,
        xaxis=style.axis(type="date", anchor="y4", showgrid=False, range=_time_range(trend)),
        yaxis=style.metric_axis(trend.metric, domain=[0.43, 1]),
        yaxis2=style.axis(domain=volume, rangemode="tozero", nticks=3, tickformat="~s"),
        yaxis3=style.metric_axis("prevalence", domain=prevalence, rangemode="tozero", nticks=3),
        yaxis4=style.share_axis(domain=labelled, range=[0, 1.08], tickvals=[0, 1]),
        # Unseen and as tall as the figure, so that a window can be pointed at from any panel.
        yaxis5=style.axis(domain=[0, 1], range=[0, 1], visible=False),
        shapes=shapes,
        annotations=notes,
    )


def _time_range(trend: Trend) -> list[datetime]:
    """Half a window of room at each end, so that the slider below lines up."""
    first, last = (datetime.fromisoformat(trend.points[place].time) for place in (0, -1))
    room = max(timedelta(seconds=trend.windows[0].end - trend.windows[0].start) * 0.6, (last - first) / 100)
    return [first - room, last + room]


def _settled(trend: Trend, column: str) -> tuple[list[str], list[float | None]]:
    return style.broken(trend.points, (w.numbers[column] if w.status == "final" else None for w in trend.windows))


def _band(trend: Trend) -> Iterator[Part]:
    if not METRICS[trend.metric].has_interval:
        return
    (times, lows), (_, highs) = (_settled(trend, f"{trend.metric}_{end}") for end in ("low", "high"))
    x: list[str | None] = []
    y: list[float | None] = []
    for is_gap, run in groupby(range(len(times)), lambda place: lows[place] is None):
        if not is_gap:
            places = list(run)
            x += [*(times[place] for place in places + places[::-1]), None]
            y += [*(lows[place] for place in places), *(highs[place] for place in places[::-1]), None]
    # The outline is all that shows of a window between two gaps.
    colour = style.faded(BLUE, 0.17)
    yield style.line(x, y, colour, "95% interval", 1, fill="toself", fillcolor=colour, legendrank=2)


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
        ("Held", AMBER, "square-open", [(time, w.numbers) for time, w in defined if w.held]),
    ):
        if chosen:
            trace = style.dots([time for time, _ in chosen], [n[metric] for _, n in chosen], colour, name, 8, symbol)
            if name != "Held" and METRICS[metric].has_interval:
                triples = ((n[metric], n[f"{metric}_low"], n[f"{metric}_high"]) for _, n in chosen)
                trace["error_y"] = style.whiskers(triples, style.faded(BLUE, 0.35))
            yield trace


def _marks(trend: Trend) -> Iterator[Part]:
    if trend.baseline is not None:
        # What came before the baseline, perhaps under another threshold, is not judged against it.
        ends = [trend.baseline_period.start if trend.baseline_period else trend.points[0].time, trend.points[-1].time]
        name = f"Baseline {words.number(trend.metric, trend.baseline)}"
        yield style.line(ends, [trend.baseline] * 2, MUTED, name, 1.5, "dash")
    if times := [point.time for point, reason in zip(trend.points, trend.reasons, strict=True) if reason]:
        yield style.dots(times, [0.44] * len(times), MUTED, "Undefined", 6, "x-thin", yaxis="y5")
    if times := [mark.start for mark in trend.alerts]:
        yield style.dots(times, [0.985] * len(times), VERMILION, "Alert", 12, "triangle-down", yaxis="y5")


def _context(trend: Trend) -> Iterator[Part]:
    points, numbers = trend.points, [window.numbers for window in trend.windows]
    volumes = [each["n"] for each in numbers]
    if len(points) <= _FEW:
        bars = {"type": "bar", "x": [point.time for point in points], "y": volumes, "marker": {"color": GREY}}
        yield bars | {"yaxis": "y2", "hoverinfo": "skip", "showlegend": False}
    else:
        yield _thin(points, volumes, "y2")
    yield _thin(points, [each["prevalence"] for each in numbers], "y3")
    yield _thin(points, [words.labelled_share(each) for each in numbers], "y4")


def _thin(points: Sequence[Point], values: Sequence[float | None], axis: str) -> Part:
    dotted = {"mode": "lines+markers", "marker": {"size": 3}} if len(points) <= _FEW else {}
    return style.line(*style.broken(points, values), MUTED, width=1.25, yaxis=axis) | dotted


def _hover(trend: Trend) -> Part:
    metric, texts = trend.metric, []
    for point, window, reason in zip(trend.points, trend.windows, trend.reasons, strict=True):
        numbers, spread = window.numbers, words.interval(metric, window.numbers)
        value = reason or f"<b>{words.number(metric, numbers[metric])}</b>{f' ({spread})' if spread else ''}"
        texts.append(
            f"<b>{point.label}</b> · {window.status}{', held' * window.held}<br>{METRICS[metric].title}: {value}<br>"
            f"{numbers['n']:,} predictions, {words.percent(words.labelled_share(numbers))} labelled<br>"
            f"Prevalence {words.percent(numbers['prevalence'])}"
        )
    more = style.hovering(texts) | style.choosing("window", [point.key for point in trend.points])
    return style.line([point.time for point in trend.points], [0.9] * len(texts), BLUE, width=0, yaxis="y5", **more)


def _stretch(mark: Mark, colour: str) -> Part:
    place = {"x0": mark.start, "x1": mark.end, "yref": "y domain", "y0": 0, "y1": 1}
    return {"type": "rect", "fillcolor": colour, "line": {"width": 0}, "layer": "below"} | place


def _note(text: str, **place: object) -> Part:
    return {"text": text, "showarrow": False, "yref": "paper", "xanchor": "left", "font": {"size": 11}} | place
