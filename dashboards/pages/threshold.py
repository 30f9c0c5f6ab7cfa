"""Try another cut-off, and have one suggested."""

import math
from dataclasses import dataclass
from operator import attrgetter

from dash import html
from dash.development.base_component import Component

from rocmon.dashboards import words
from rocmon.dashboards.data import threshold as whatif
from rocmon.dashboards.data.samples import Sample, decided_at, sample_of_days
from rocmon.dashboards.figures.threshold import net_benefit_figure, replay_figure, trade_off_figure
from rocmon.dashboards.ui import widgets
from rocmon.dashboards.ui.components import Option, Own, chart, field, select, slider
from rocmon.dashboards.ui.controls import Content, about_a_model, need_scores
from rocmon.dashboards.ui.tables import Cell, Column, Table, TableView
from rocmon.dashboards.view import NothingToShowError, View
from rocmon.metrics.catalog import METRICS
from rocmon.metrics.cutoffs import REQUIREMENTS, at_prevalence, net_benefit, rate_of
from rocmon.store.browsing import Numbers
from rocmon.windows import date_of

_LARGEST_COST = 1e12


@dataclass(frozen=True)
class Aims:
    """What the user wants of a cut-off."""

    miss: float
    false_alarm: float
    required: str
    percent: float

    @classmethod
    def of(cls, view: View) -> "Aims":
        required = next((name for name in REQUIREMENTS if name == view.choices.get("require")), "sensitivity")
        percent = view.number("target", 0, math.nextafter(100, 101)) or (10 if required == "flag_rate" else 80)
        miss, false_alarm = (view.number(name, 1 / _LARGEST_COST, _LARGEST_COST) for name in ("miss", "false_alarm"))
        return cls(miss or 5, false_alarm or 1, required, percent)

    @property
    def risk(self) -> float:
        """The chance of a positive at which flagging and not flagging cost the same."""
        return min(self.false_alarm / (self.miss + self.false_alarm), 0.999999)


@dataclass(frozen=True)
class Suggestion:
    aim: str
    place: int | None
    """Among the sample's cut-offs; None if none meets the aim."""


@about_a_model("What would another cut-off do?")
def layout(view: View) -> Content:
    need_scores(view)
    scope, aims = view.scope, Aims.of(view)
    if not (sample := sample_of_days(scope)) or not sample.has_curve:
        advice = "Cut-offs are tried on labelled positives and negatives. Choose more dates, or wait for labels."
        raise NothingToShowError("Too few labels", advice, ("See its trends", view.link("trends")))
    digits, current = scope.settings.score_digits, scope.threshold_on(scope.calendar.day_at(view.now))
    candidates = view.number("cutoff"), current, sample.sweep.plain_cutoff(sample.sweep.youden() or 0)
    cutoff = next(value for value in candidates if value is not None)
    cutoff = cutoff if digits is None else round(cutoff, digits)
    as_it_was = cutoff == sample.threshold
    numbers = sample.numbers if as_it_was else decided_at(scope, sample.inputs.tally, cutoff)[0]
    rough, stops = sample.thinned and not as_it_was, whatif.stops(sample, digits)
    nearest = min(range(len(stops)), key=lambda place: abs(stops[place] - cutoff))
    labels = [(repr(stop), words.cutoff(cutoff if place == nearest else stop)) for place, stop in enumerate(stops)]
    replay = whatif.replay(scope, cutoff)
    rule = f"Flag when the score is {words.cutoff(cutoff)} or {'less' if scope.settings.lower_is_positive else 'more'}."
    return [
        _headlines(view, sample, numbers, rough),
        widgets.row(
            widgets.card(
                "Cut-off",
                chart("trade-off", "Rates at each cut-off", trade_off_figure(sample, stops, cutoff)),
                slider("Drag the cut-off", "cutoff", labels, nearest),
                about=f"{rule} Tried on {words.days(sample.days)}.",
                aside=field("Cut-off", "cutoff", words.cutoff(cutoff), "number", step="any"),
            ),
            widgets.card("At this cut-off", widgets.matrix(view, numbers, rough), _setting(view, cutoff, current)),
            kind="wide-narrow",
        ),
        widgets.row(
            widgets.card(
                f"How it would have run{' ≈' * replay.thinned}",
                chart("replay", "Sensitivity and PPV over time at this cut-off", replay_figure(replay)),
                about=f"By {replay.grain}, had this always been the threshold.",
            ),
            _elsewhere(view, numbers, aims, rough),
            kind="wide-narrow",
        ),
        _suggestions(view, sample, aims),
    ]


def _headlines(view: View, sample: Sample, numbers: Numbers, rough: bool) -> Component:
    cells = {}
    for metric in "sensitivity", "specificity", "ppv", "npv":
        cell = widgets.metric_cell(view.scope, metric, numbers, rough=rough)
        before = None if numbers is sample.numbers else sample.numbers[metric]
        cells[METRICS[metric].title] = widgets.metric_tile(cell, metric, numbers, before, "against what happened")
    share = f"{words.percent(numbers['flag_rate'])} of predictions"
    cells["Flagged"] = Cell("≈ " * rough + words.count(numbers["n_flagged"]), share, tip=words.explanation("flag_rate"))
    return widgets.tiles("cutoff", cells)


def _setting(view: View, cutoff: float, current: float | None) -> Component:
    scope = view.scope
    if scope.settings.prediction:
        return widgets.notice("This monitor follows logged decisions, so change the cut-off where they are made.")
    if cutoff == current:
        return widgets.notice(
            "This is the threshold in force. Move the cut-off to get the line for your configuration."
        )
    tomorrow = date_of(scope.calendar.day_at(view.now) + 1)
    when = "from tomorrow" if scope.steps else "for all history"
    advice = f"To use it {when}, make this the threshold of {scope.monitor} in rocmon.toml:"
    return html.Div(
        [html.P(advice), Own("Snippet", text=whatif.configuration(scope, cutoff, tomorrow))], className="setting"
    )


def _elsewhere(view: View, numbers: Numbers, aims: Aims, rough: bool) -> Component:
    matrix, mark = whatif.matrix_of(numbers), "≈ " * rough
    percent = view.number("prevalence", 0, 100) or min(float(f"{numbers['prevalence'] * 50:.1g}"), 50)
    value = float(rate_of(at_prevalence(matrix, percent / 100), "ppv")[0])
    result = "undefined: nothing is flagged" if math.isnan(value) else mark + words.percent(value)
    benefit = f"{net_benefit(matrix, aims.risk)[0] * 100:.1f}".replace("-", "−")
    return widgets.card(
        "Net benefit",
        chart("net-benefit", "Net benefit", net_benefit_figure(numbers, aims.risk)),
        widgets.row(
            field("At a prevalence of (%)", "prevalence", f"{percent:g}", "number", min=0, max=100, step="any"),
            html.P(["PPV would be ", html.Strong(result, id="ppv-elsewhere")]),
            kind="choices",
        ),
        about=f"With the costs below, it is worth {mark}{benefit} positives caught per 100 rows, net of false alarms.",
    )


def _suggestions(view: View, sample: Sample, aims: Aims) -> Component:
    sweep, mark = sample.sweep, "≈ " * sample.thinned

    def requirement(name: str) -> str:
        return f"{METRICS[name].title} of at {'most' if name == 'flag_rate' else 'least'}"

    def cutoff(row: Suggestion) -> float | None:
        return None if row.place is None else sweep.plain_cutoff(row.place)

    def link(row: Suggestion) -> Cell:
        if (value := cutoff(row)) is None:
            return Cell("None does", tone="faint")
        return Cell(f"Try {words.cutoff(value)}", tone="name", href=view.here(cutoff=repr(value)))

    def rate(name: str) -> Column[Suggestion]:
        rates = sweep.rate(name)

        def value(row: Suggestion) -> float | None:
            return None if row.place is None or math.isnan(rates[row.place]) else float(rates[row.place])

        title, tip = METRICS[name].title, words.explanation(name)
        return Column(name, title, value, lambda row: Cell(mark + words.percent(value(row))), True, tip)

    rows = [
        Suggestion("Youden's index: the most sensitivity plus specificity", sweep.youden()),
        Suggestion(
            f"Lowest cost, at {aims.miss:g} a miss and {aims.false_alarm:g} a false alarm",
            sweep.cheapest(aims.miss, aims.false_alarm),
        ),
        Suggestion(f"{requirement(aims.required)} {aims.percent:g}%", sweep.meeting(aims.required, aims.percent / 100)),
    ]
    columns = [
        Column("aim", "Aim", attrgetter("aim")),
        Column("cutoff", "Cut-off", cutoff, link),
        *map(rate, REQUIREMENTS),
    ]
    options = [
        Option(requirement(name), {"require": name, "target": None}, name == aims.required) for name in REQUIREMENTS
    ]
    return widgets.card(
        "Suggested cut-offs",
        widgets.row(
            field("Cost of a miss", "miss", f"{aims.miss:g}", "number", min=0, step="any"),
            field("Cost of a false alarm", "false_alarm", f"{aims.false_alarm:g}", "number", min=0, step="any"),
            select("Require", options),
            field("Percent", "target", f"{aims.percent:g}", "number", min=0, max=100, step="any"),
            kind="choices",
        ),
        TableView(view, Table("suggestions", "Suggested cut-offs", columns, rows, sortable=False)),
        about="Each is the best on these dates, so expect a little less of it on new data.",
    )
