"""Try another cut-off, and have one suggested."""

import math
from dataclasses import dataclass
from operator import attrgetter

from rocmon.dashboards import words
from rocmon.dashboards.data import threshold as data
from rocmon.dashboards.data.samples import decided_at, sample_of_days, sample_of_every_day
from rocmon.dashboards.figures.threshold import net_benefit_figure, replay_figure, trade_off_figure
from rocmon.dashboards.ui import widgets
from rocmon.dashboards.ui.controls import about_a_model, days_notice, need_final_days, need_scores, unjudgeable_notice
from rocmon.dashboards.ui.specs import Chart, Content, Option, Select, Slider, Snippet, Spec, Tiles, block
from rocmon.dashboards.ui.tables import Cell, Column, Table
from rocmon.dashboards.view import NothingToShowError, View
from rocmon.metrics.catalog import METRICS
from rocmon.metrics.cutoffs import REQUIREMENTS, at_prevalence, net_benefit
from rocmon.metrics.numbers import Numbers
from rocmon.metrics.sample import Sample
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
    def of(cls, view: View) -> Aims:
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


@about_a_model("What would another cut-off do?", pools=True)
def layout(view: View) -> Content:
    need_scores(view)
    need_final_days(view)
    scope, aims = view.scope, Aims.of(view)
    if not (sample := sample_of_days(scope)) or not sample.has_curve:
        advice = "Cut-offs are tried on labelled positives and negatives. Choose more dates, or wait for labels."
        raise NothingToShowError("Too few labels", advice, ("See its trends", view.link("trends")))
    digits, current = scope.settings.score_digits, scope.threshold_on(scope.calendar.day_at(view.now))
    candidates = view.number("cutoff"), current, sample.sweep.plain_cutoff(sample.sweep.youden() or 0)
    cutoff = next(value for value in candidates if value is not None)
    cutoff = cutoff if digits is None else round(cutoff, digits)
    as_it_was = cutoff == sample.threshold
    numbers = sample.numbers if as_it_was else decided_at(sample.inputs, cutoff)[0]
    approximate, stops = sample.approximate and not as_it_was, data.stops(sample, digits)
    nearest = min(range(len(stops)), key=lambda place: abs(stops[place] - cutoff))
    labels = [(repr(stop), words.cutoff(cutoff if place == nearest else stop)) for place, stop in enumerate(stops)]
    replay, unjudgeable = data.replay(scope, cutoff), unjudgeable_notice(scope)
    rule = f"Flag when the score is {words.cutoff(cutoff)} or {'less' if scope.settings.lower_is_positive else 'more'}."
    return [
        _headlines(view, sample, numbers, approximate),
        days_notice(view),
        unjudgeable,
        widgets.row(
            widgets.card(
                "Cut-off",
                Chart("trade-off", "Rates at each cut-off", trade_off_figure(sample, stops, cutoff)),
                Slider("Drag the cut-off", "cutoff", labels, nearest),
                about=f"{rule} Tried on {words.days(sample.days)}.",
                aside=widgets.number_field("Cut-off", "cutoff", words.cutoff(cutoff)),
            ),
            widgets.card("At this cut-off", widgets.matrix(numbers, approximate), _setting(view, cutoff, current)),
            kind="wide-narrow",
        ),
        widgets.row(
            widgets.card(
                f"How it would have run{' ≈' * replay.approximate}",
                Chart("replay", "Sensitivity and PPV over time at this cut-off", replay_figure(replay)),
                about=f"By {replay.grain}, had this always been the threshold.",
            ),
            _elsewhere(view, numbers, aims, approximate),
            kind="wide-narrow",
        ),
        None if unjudgeable else _suggestions(view, sample, aims),
    ]


def _headlines(view: View, sample: Sample, numbers: Numbers, approximate: bool) -> Spec:
    cells = {}
    for metric in "sensitivity", "specificity", "ppv", "npv":
        cell = widgets.metric_cell(view.scope, metric, numbers, approximate=approximate)
        before = None if numbers is sample.numbers else sample.numbers[metric]
        cells[METRICS[metric].title] = widgets.metric_tile(cell, metric, numbers, before, "against what happened")
    if (every := sample_of_every_day(view.scope)) and every is not sample:
        cutoff = numbers.defined("threshold")
        numbers = every.numbers if cutoff == every.threshold else decided_at(every.inputs, cutoff)[0]
        approximate = every.approximate and numbers is not every.numbers
    share = f"{words.percent(numbers['flag_rate'])} of predictions{', on all days' * (every is not sample)}"
    cells["Flagged"] = Cell(
        "≈ " * approximate + words.count(numbers["n_flagged"]), share, tip=words.explanation("flag_rate")
    )
    return Tiles("cutoff", cells)


def _setting(view: View, cutoff: float, current: float | None) -> Spec:
    scope = view.scope
    if scope.settings.prediction:
        return widgets.notice("This monitor follows logged decisions, so change the cut-off where they are made.")
    if cutoff == current:
        return widgets.notice(
            "This is the threshold in force. Move the cut-off to get the line for your configuration."
        )
    tomorrow = date_of(scope.calendar.day_at(view.now) + 1)
    when = "from tomorrow" if scope.steps else "for all history"
    advice = f"To use it {when}, make this the threshold of {scope.key.monitor} in rocmon.toml:"
    return widgets.row(block("p", advice), Snippet(data.configuration(scope, cutoff, tomorrow)), kind="setting")


def _elsewhere(view: View, numbers: Numbers, aims: Aims, approximate: bool) -> Spec:
    matrix, mark = numbers.matrix, "≈ " * approximate
    percent = view.number("prevalence", 0, 100) or min(float(f"{numbers.defined('prevalence') * 50:.1g}"), 50)
    value = float(METRICS["ppv"].value(at_prevalence(matrix, percent / 100))[0])
    result = "undefined: nothing is flagged" if math.isnan(value) else mark + words.percent(value)
    benefit = f"{net_benefit(matrix, aims.risk)[0] * 100:.1f}".replace("-", "−")
    return widgets.card(
        "Net benefit",
        Chart("net-benefit", "Net benefit", net_benefit_figure(numbers, aims.risk)),
        widgets.row(
            widgets.number_field("At a prevalence of (%)", "prevalence", f"{percent:g}", min=0, max=100),
            block("p", "PPV would be ", block("strong", result, id="ppv-elsewhere")),
            kind="choices",
        ),
        about=f"With the costs below, it is worth {mark}{benefit} positives caught per 100 rows, net of false alarms.",
    )


def _suggestions(view: View, sample: Sample, aims: Aims) -> Spec:
    sweep, mark = sample.sweep, "≈ " * sample.approximate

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
            widgets.number_field("Cost of a miss", "miss", f"{aims.miss:g}", min=0),
            widgets.number_field("Cost of a false alarm", "false_alarm", f"{aims.false_alarm:g}", min=0),
            Select("Require", options),
            widgets.number_field("Percent", "target", f"{aims.percent:g}", min=0, max=100),
            kind="choices",
        ),
        Table("suggestions", "Suggested cut-offs", columns, rows, sortable=False),
        about="Each is the best on these dates, so expect a little less of it on new data.",
    )
