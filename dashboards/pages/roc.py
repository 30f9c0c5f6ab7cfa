"""The windows' ROC curves together, and other views of the same scores."""

from rocmon.dashboards import words
from rocmon.dashboards.data import roc as curves
from rocmon.dashboards.data.samples import baseline_sample, sample_of_days, sample_of_window
from rocmon.dashboards.data.scope import Scope
from rocmon.dashboards.data.trends import points_of
from rocmon.dashboards.figures import roc as figures
from rocmon.dashboards.ui import widgets
from rocmon.dashboards.ui.controls import about_a_model, days_notice, need_scores, unjudgeable_notice
from rocmon.dashboards.ui.specs import Chart, Content, Slider, Spec, Tiles
from rocmon.dashboards.view import NothingToShowError, View
from rocmon.metrics.catalog import METRICS
from rocmon.metrics.sample import Sample


@about_a_model("Did the curve move, or the point on it?", pools=True)
def layout(view: View) -> Content:
    need_scores(view)
    scope, place, points = view.scope, view.chosen_place, points_of(view.scope)
    if not curves.curves_over_time(scope) and not ((whole := sample_of_days(scope)) and whole.has_curve):
        advice = "A curve needs labelled positives and negatives. Choose more dates, or wait for labels."
        raise NothingToShowError("No curve yet", advice, ("See its trends", view.link("trends")))
    sample = sample_of_days(scope) if place is None else sample_of_window(scope, scope.windows[place])
    label, status = (
        ("All dates shown", "final") if place is None else (points[place].label, scope.windows[place].status)
    )
    stops = [(None, "All dates shown"), *((point.key, point.label) for point in points)]
    scrubber = Slider("Window", "window", stops, 0 if place is None else place + 1)
    return [
        headlines(scope, sample, status) if sample else None,
        days_notice(view) if place is None else None,
        unjudgeable_notice(scope),
        widgets.row(
            roc_card(scope, label, sample, scrubber),
            widgets.row(*beside(scope, sample, status), kind="stack"),
            kind="wide-narrow roomy",
        ),
    ]


def roc_card(scope: Scope, label: str, sample: Sample | None, scrubber: Spec = None) -> Spec:
    over_time = curves.curves_over_time(scope)
    baseline = baseline_sample(scope)
    figure = figures.roc_figure(
        over_time,
        curves.curve_of(label, sample) if sample else None,
        curves.curve_of("Baseline period", baseline) if baseline else None,
    )
    drawn = f"One curve for each {scope.grain}"
    if len(over_time) == curves.MOST_CURVES:
        drawn = f"Curves of {len(over_time)} evenly spaced {scope.grain}s"
    about = f"{drawn}. A curve that sags ranks worse. A dot that slides along it means that the scores shifted."
    drawing = Chart("roc", "ROC curves over time", figure)
    return widgets.card("ROC over time", scrubber, drawing, _story(sample, baseline), about=about)


def headlines(scope: Scope, sample: Sample, status: str = "final") -> Spec:
    cells, baseline = {}, baseline_sample(scope) if status == "final" else None
    for metric in (name for name in words.HEADLINES if name in scope.metrics):
        cell = widgets.metric_cell(scope, metric, sample.numbers, status, sample.is_approximate(metric))
        before = baseline.numbers[metric] if baseline else None
        cells[METRICS[metric].title] = widgets.metric_tile(cell, metric, sample.numbers, before, "from baseline period")
    return Tiles("selection", cells)


def overlap_notice(scope: Scope, sample: Sample) -> Spec:
    reference = scope.baseline()
    if not reference or reference.key.model != scope.key.model or not (shared := reference.days & sample.days):
        return None
    return widgets.notice(
        f"The baseline period overlaps these dates, on {words.days(shared)}. That makes any change look smaller."
    )


def _story(sample: Sample | None, baseline: Sample | None) -> Spec:
    if not (sample and baseline and sample.has_curve and baseline.has_curve):
        return None

    def move(metric: str) -> str:
        before, after = (
            "≈ " * s.is_approximate(metric) + words.number(metric, s.numbers[metric]) for s in (baseline, sample)
        )
        return f"from {before} to {after}"

    text = f"Against the baseline period, {words.days(baseline.days)}, the area under the curve went {move('auc')}."
    if sample.numbers["tp"] is not None and baseline.numbers["tp"] is not None:
        text += (
            f" The operating point went {move('sensitivity')} in sensitivity, and {move('specificity')} in specificity."
        )
    return widgets.notice(text)


def beside(scope: Scope, sample: Sample | None, status: str = "final") -> Content:
    if not sample or not sample.has_curve:
        why = scope.why_undefined("auc", sample.numbers, status) if sample else "Its labels are not in."
        return [widgets.nothing(NothingToShowError("This selection has no curve", f"{why} Choose another window."))]

    def stated(metric: str) -> str:
        # Thinning keeps the AUC within 0.001, but promises nothing of these.
        value = words.number(metric, sample.numbers[metric])
        return "" if sample.is_approximate(metric) else f" {METRICS[metric].title} {value}."

    mark, threshold = " ≈" * sample.approximate, sample.threshold
    precision = Chart("precision-recall", "Precision-recall curve", figures.precision_recall_figure(sample))
    scores = Chart("scores", "Scores by class", figures.distribution_figure(curves.distribution_of(sample), threshold))
    line = "" if threshold is None else f" The line is the threshold, {words.cutoff(threshold)}."
    cards: list[Spec] = [
        widgets.card(f"Scores by class{mark}", scores, about=f"{words.days(sample.days)}.{line}"),
        widgets.card(
            f"Precision-recall{mark}", precision, about=f"What catching more costs in PPV.{stated('average_precision')}"
        ),
    ]
    if scope.has_probabilities:
        bins = Chart("calibration", "Calibration", figures.calibration_figure(curves.reliability_of(sample)))
        cards.append(
            widgets.card(f"Calibration{mark}", bins, about=f"Do the probabilities come true?{stated('brier')}")
        )
    return cards
