"""What was monitored and how, in words."""

from collections.abc import Iterator

from rocmon.config.values import spoken
from rocmon.dashboards import words
from rocmon.dashboards.data.scope import Scope
from rocmon.metrics.catalog import METRICS
from rocmon.windows import day_of


def facts_of(scope: Scope) -> Iterator[tuple[str, str]]:
    settings, policy = scope.settings, scope.policy
    rows = f"the table {settings.table}" if settings.table else settings.query or "a file"
    yield "Monitor", f"{scope.key.monitor}, which reads {rows}"
    yield "Time", f"The column {settings.time}, on the calendar of {settings.timezone}"
    classes = [", ".join(map(str, values)) for values in (settings.positive, settings.negative)]
    meanings = (
        f"{classes[0]} is positive, {classes[1]} is negative" if settings.positive else "1, true or yes is positive"
    )
    yield "Outcome", f"The column {settings.label}: {meanings}"
    if settings.score:
        column = scope.key.model if len(settings.score) > 1 else settings.score[0]
        binned = (
            f", binned to {words.counted(digits, 'decimal')}" if (digits := settings.score_digits) is not None else ""
        )
        yield "Score", f"The column {column}{', a probability' * scope.has_probabilities}{binned}"
    yield "Decision", _decision(scope)
    missing = "then counts as negative" if policy.assumes_negative else "is left out of the metrics"
    due = f"{spoken(delay)} after it ends" if (delay := settings.label_delay) is not None else "once its labels are in"
    yield "Labels", f"A window is final {due}. A row without a label {missing}."
    if settings.id:
        yield "Copies", f"Each value of {settings.id} counts once in {'an hour' if settings.hourly else 'a day'}"
    watched = ", ".join(METRICS[health.metric].title for health in scope.healths)
    yield "Watched", f"{watched}, by {scope.healths[0].grain}" if watched else "No metric raises alerts"
    if baseline := scope.baseline():
        yield (
            "Baseline",
            words.days(baseline.days) + f", of {baseline.key.model}" * (baseline.key.model != scope.key.model),
        )


def _decision(scope: Scope) -> str:
    if scope.settings.prediction:
        return f"As logged in the column {scope.settings.prediction}"
    if not scope.steps:
        return "None: the model has no threshold"
    steps = (words.cutoff(s.value) + (f" from {words.day(day_of(s.start))}" if s.start else "") for s in scope.steps)
    side = "most" if scope.settings.lower_is_positive else "least"
    return f"Flagged when the score is at {side} {', then '.join(steps)}"
