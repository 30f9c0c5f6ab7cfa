"""Every model in one table, worst first."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from rocmon.alerts.alert import Alert
from rocmon.dashboards import words
from rocmon.dashboards.data.overview import HEALTHS, SPARK_WINDOWS, ModelSummary, largest_falls, summaries
from rocmon.dashboards.ui import widgets
from rocmon.dashboards.ui.specs import Content, Option, Select, Spec, Tiles, block
from rocmon.dashboards.ui.tables import Cell, Column, Table
from rocmon.dashboards.view import View, no_results
from rocmon.metrics.catalog import METRICS
from rocmon.store.tables.alerts import AlertStore
from rocmon.windows import GRAINS, date_of, iso

_MOST_FALLS = 3


def layout(view: View) -> Content:
    if not (models := summaries(view.snapshot, view.choices.get("grain"))):
        raise no_results(view)
    search = widgets.search(view, "Model, monitor or health", "models")
    table = Table("models", "Models", _columns(view, models), models, searched=_text)
    about = (
        "Worst first. Numbers are from each model's newest final window, with the change from its baseline. "
        f"Lines show the last {SPARK_WINDOWS} windows: orange during an alert, with the baseline dashed."
    )
    return [
        widgets.title("Overview", "Which models need a look?"),
        *(
            widgets.notice(
                f"The passes of {alert.monitor} are failing, so its numbers may be old.",
                "bad",
                ("See why", view.link("service")),
            )
            for alert in AlertStore(view.snapshot.connection).all(rule="run_failed", state="firing")
        ),
        _summary(view, models),
        widgets.card("Models", table, about=about, aside=widgets.row(search, _grains(view), kind="choices")),
        _falls(view, models),
    ]


def _falls(view: View, models: Sequence[ModelSummary]) -> Spec:
    def fall(alert: Alert) -> Spec:
        metric, zone = str(alert.metric), view.snapshot.zone(alert.monitor)
        began, ended = (at and words.window("day", at, zone) for at in (alert.began_at, alert.ended_at))
        before, after = words.number(metric, alert.baseline), words.number(metric, alert.value)
        how = f"fell to {after}, under its floor" if alert.rule == "below_floor" else f"fell from {before} to {after}"
        group = f", {alert.segment}: {alert.segment_value}" if alert.segment else ""
        links = [widgets.link("See the trend", view.of_alert("trends", alert))]
        if (settings := view.snapshot.monitors[alert.monitor].settings) and settings.score:
            links.append(widgets.link("See the ROC curves", view.of_alert("roc", alert)))
        when = block("small", f"{began} to {ended}" if ended else f"Since {began}")
        lines = [block("strong", f"{alert.model}{group}"), when], [f"{METRICS[metric].title} {how}"], links
        return widgets.row(*(block("p", *line) for line in lines), kind="fall")

    if not (falls := largest_falls(models, _MOST_FALLS)):
        return None
    return widgets.card(
        "Largest falls", widgets.row(*map(fall, falls), kind="falls"), about="Firing or past, by depth and length."
    )


def _summary(view: View, models: Sequence[ModelSummary]) -> Spec:
    healths, firing = Counter(model.health for model in models), sum(len(model.firing) for model in models)
    troubled, past = healths["degraded"] + healths["alerting"], sum(len(model.alerts) for model in models) - firing
    unjudged = healths["learning"] + healths["unjudgeable"] + healths["unwatched"]
    of_all = f"of {words.counted(len(models), 'model')}"
    cells = {
        "Need attention": Cell(words.count(troubled), of_all, "alarming" * bool(troubled)),
        "Healthy": Cell(words.count(healths["healthy"]), of_all),
        "Not judged": Cell(words.count(unjudged), "learning, too small or not watched"),
        "Alerts firing": Cell(
            words.count(firing), f"{past:,} in the past", "alarming" * bool(firing), view.link("alerts")
        ),
    }
    return Tiles("summary", cells)


def _grains(view: View) -> Spec:
    published = {grain for each in view.snapshot.monitors.values() if each.settings for grain in each.settings.grains}
    chosen = view.choices.get("grain")
    options = [Option(grain.title(), {"grain": grain}, grain == chosen) for grain in GRAINS if grain in published]
    return Select("Grain", [Option("Best for each", {"grain": None}, chosen not in published), *options])


def _text(model: ModelSummary) -> str:
    return f"{model.key.monitor} {model.key.model} {widgets.HEALTH[model.health].text}"


def _columns(view: View, models: Sequence[ModelSummary]) -> list[Column[ModelSummary]]:
    def link(row: ModelSummary, metric: str | None = None) -> str:
        return view.fresh(
            "trends", monitor=row.key.monitor, model=row.key.model, grain=view.choices.get("grain"), metric=metric
        )

    def name(row: ModelSummary) -> Cell:
        metrics = [alert.metric for alert in row.firing if alert.metric]
        return Cell(
            row.key.model,
            row.key.monitor,
            "name",
            link(row, min(metrics, key=lambda m: row.change(m) or 0, default=None)),
        )

    def metric_columns(metric: str) -> list[Column[ModelSummary]]:
        def cell(row: ModelSummary) -> Cell:
            value, change, baseline = row.value(metric), row.change(metric), row.baselines.get(metric)
            note = tone = ""
            if row.latest and change is not None:
                note = words.change(metric, change)
                tone = widgets.change_tone(metric, row.latest.numbers, row.baselines[metric])
            tip = "" if value is not None else "It has no final value. Open the model to see why."
            line = widgets.spark(row.windows, metric, baseline, [alert for alert in row.alerts if not alert.segment])
            return Cell(words.number(metric, value), note, tone, link(row, metric), tip, line)

        return [
            Column(metric, METRICS[metric].title, lambda row: row.value(metric), cell, tip=words.explanation(metric)),
            Column(f"{metric}_change", None, lambda row: row.change(metric)),
        ]

    def volume(row: ModelSummary) -> Cell:
        label = row.latest and words.window(row.grain, row.latest.start, view.snapshot.zone(row.key.monitor))
        return Cell(words.count(row.value("n")), label or "no final window yet")

    def labelled(row: ModelSummary) -> float | None:
        return row.latest.numbers.labelled_share if row.latest else None

    def alerts(row: ModelSummary) -> Cell:
        firing, href = (
            len(row.firing),
            view.fresh("alerts", search=f"{row.key.monitor} {row.key.model}") * bool(row.alerts),
        )
        past = f"{len(row.alerts) - firing:,} past" * (len(row.alerts) > firing)
        return Cell(f"{firing:,} firing" if firing else "None", past, "alarming" if firing else "faint", href)

    def freshness(row: ModelSummary) -> Cell:
        settings = view.snapshot.monitors[row.key.monitor].settings
        if row.newest_row_day is None or not settings:
            return Cell(words.NONE)
        midnight, age = settings.calendar.midnight, settings.calendar.day_at(view.now) - row.newest_row_day
        text = {0: "Today", 1: "Yesterday"}.get(age) or words.relative(midnight(row.newest_row_day), view.now)
        return Cell(text, words.day(row.newest_row_day))

    shown = [
        metric for metric in words.HEADLINES if any(w.numbers[metric] is not None for m in models for w in m.windows)
    ]
    health: Column[ModelSummary] = Column(
        "health", "Health", lambda row: row.health, lambda row: widgets.health_cell(row.health, row.healths)
    )
    return [
        Column("monitor", None, lambda row: row.key.monitor),
        Column("model", "Model", lambda row: row.key.model, name),
        replace(health, order=lambda row: HEALTHS.index(row.health)),
        Column("grain", None, lambda row: row.grain),
        Column("window_start", None, lambda row: row.latest and iso(row.latest.start)),
        *(column for metric in shown for column in metric_columns(metric)),
        Column("n", "Predictions", lambda row: row.value("n"), volume, numeric=True),
        Column("share_labelled", "Labelled", labelled, lambda row: Cell(words.percent(labelled(row))), numeric=True),
        Column("alerts_firing", "Alerts", lambda row: len(row.firing), alerts),
        Column(
            "newest_prediction",
            "Newest data",
            lambda row: row.newest_row_day and date_of(row.newest_row_day),
            freshness,
        ),
    ]
