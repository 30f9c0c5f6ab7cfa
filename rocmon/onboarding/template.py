"""Writing a first configuration."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sqlalchemy import make_url

from rocmon.config.urls import is_url, secret_parameters, without_password
from rocmon.config.writing import toml_key, toml_value

PASSWORD_VARIABLE = "ROCMON_SOURCE_PASSWORD"

_COMMENTS = {
    "time": "When the prediction was made.",
    "label": "What really happened. Empty until that is known.",
    "score": "Higher means more likely positive. A list is one model each.",
    "model": "Which model made the prediction.",
    "prediction": "The logged decision. Gives the confusion matrix in place of threshold.",
    "threshold": "Flag when score >= threshold. Set it to the one that you act on.",
    "lower_is_positive": "Flag when score <= threshold.",
    "updated_at": "Finds changed old rows at once.",
    "segments": "Break the metrics down by these columns.",
    "timezone": "The calendar that days and weeks follow.",
    "source_timezone": "The zone of times that are stored without one.",
    "label_delay": "How long labels take. Until then a window is provisional.",
    "grains": "Also: hour, quarter, year.",
    "every": "How often `rocmon serve` looks. Or a crontab line.",
}
_SUGGESTED = {
    "timezone": "America/New_York",
    "source_timezone": "UTC",
    "label_delay": "14d",
    "grains": ["day", "week", "month"],
    "every": "5m",
}


def source_for_file(given: str, resolved: str, config: Path) -> str:
    """A source as it should stand in the file: without its password, and with its path relative to the file."""

    def relative(path: str) -> str:
        within = Path(path).resolve().is_relative_to(folder := config.resolve().parent)
        return Path(os.path.relpath(Path(path).resolve(), folder) if within else Path(path).resolve()).as_posix()

    if "${" not in given:
        if not is_url(resolved):
            return relative(resolved)
        if (url := make_url(resolved)).drivername in {"sqlite", "duckdb"}:
            return url.set(database=relative(url.database or "")).render_as_string()
    if is_url(resolved) and secret_parameters(given):
        return "${ROCMON_SOURCE}"
    if "${" in given:
        return without_password(given, f"${{{PASSWORD_VARIABLE}}}")
    return make_url(given).render_as_string().replace(":***@", f":${{{PASSWORD_VARIABLE}}}@", 1)


def render(name: str, keys: Mapping[str, Any], suggested: Mapping[str, Any]) -> str:
    """A commented file. Suggested keys are there to be uncommented."""
    table = toml_key("monitors", name)

    def lines(chosen: Mapping[str, Any], start: str) -> list[str]:
        settings = {key: f"{start}{key} = {toml_value(value)}" for key, value in chosen.items()}
        return [f"{line:<36}  # {_COMMENTS[key]}" if key in _COMMENTS else line for key, line in settings.items()]

    unused = {key: value for key, value in {**suggested, **_SUGGESTED}.items() if value and key not in keys}
    return "\n".join(
        [
            "# `rocmon check` shows what this would count. `rocmon serve` computes it and serves the dashboard.",
            "",
            'store = "sqlite:///rocmon.db"         # Where results are kept. Or a PostgreSQL URL.',
            "",
            f"[{table}]",
            *lines(keys, ""),
            "",
            *lines(unused, "# "),
            "",
            f"# [{table}.alerts]",
            '# notify = ["${ALERT_URL}"]           # Apprise URLs: Slack, Teams, email, PagerDuty, webhooks.',
            "",
        ]
    )
