"""From a file to a checked configuration, or to one message that says what to change."""

import os
import time
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pydantic import SecretStr, ValidationError

from rocmon.config import urls
from rocmon.config.models import AlertSettings, Config, Dashboard, Monitor
from rocmon.errors import ConfigError, conceal, did_you_mean

ConfigOrPath = Config | str | os.PathLike[str]

OF_THE_FILE = "path", "saved_at", "loaded_at"
"""The fields of a configuration that are no keys in it."""

_PROBLEMS = {
    "missing": "is missing.",
    "too_short": "cannot be empty.",
    "string_too_short": "cannot be empty.",
    "string_type": "must be text in quotes.",
    "float_type": "must be a number, without quotes.",
    "model_type": "must be a table.",
    "dict_type": "must be a table.",
    "string_pattern_mismatch": 'must be a URL such as "https://example.org/rocmon".',
}


def load_config(path: str | os.PathLike[str] = "rocmon.toml", *, sources: bool = True) -> Config:
    """Read and check a configuration file.

    With `sources=False`, the variables in sources and notification URLs need not be set. The result can then
    read the store, but not run a pass.
    """
    return config_from_text(read_config(Path(path)), Path(path), sources=sources)


def read_config(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise ConfigError(
            f"{file} does not exist. Write one with `rocmon init SOURCE`, name another with -c, "
            "or look around first with `rocmon demo`."
        ) from None
    except OSError as error:
        raise ConfigError(f"{file} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None


def saved_at(file: Path) -> float:
    """A file that is put back with its former date counts as new. So does what is not from a file."""
    found = file.stat() if file.is_file() else None
    return max(found.st_mtime, found.st_ctime) if found else time.time()


def config_from_text(text: str, file: Path, *, sources: bool = True) -> Config:
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(
            f"{file} is not valid TOML: {error}. Text needs quotes, and a Windows path single ones."
        ) from None
    return parse_config(document, file, sources=sources)


def as_config(config: ConfigOrPath, *, sources: bool = True) -> Config:
    return config if isinstance(config, Config) else load_config(config, sources=sources)


def parse_config(document: Mapping[str, Any], file: Path, *, sources: bool = True) -> Config:
    """Check a configuration as if it stood in `file`, and resolve its variables and paths."""
    try:
        config = Config.model_validate({**document, "path": file, "saved_at": saved_at(file), "loaded_at": time.time()})
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling is the cause.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise ConfigError(f"{file}, {_explain(first)}") from None

    def resolved(key: str, secret: SecretStr, check: Callable[[str], str]) -> SecretStr:
        try:
            return SecretStr(check(urls.expand(secret.get_secret_value())))
        except ValueError as error:
            raise ConfigError(f"{file}, {key}: {error}") from None

    def located(text: str) -> str:
        return urls.resolve(text, file.resolve().parent)

    def store(text: str) -> str:
        if not (url := located(text)).startswith(("sqlite:", "postgresql+")):
            raise ValueError('must be a SQLite or PostgreSQL URL, such as "sqlite:///rocmon.db".')
        return url

    def secret(text: str) -> str:
        conceal(text)
        return text

    def monitor(name: str, given: Monitor) -> Monitor:
        source = resolved(f"monitors.{name}.source", given.source, located)
        if urls.is_url(source.get_secret_value()) != bool(given.table or given.query):
            raise ConfigError(
                f"{file}, monitors.{name}: a database needs table or query, and a file takes neither. "
                'A SQLite database is written "sqlite:///file.db".'
            )
        notify = tuple(resolved(f"monitors.{name}.alerts.notify", url, secret) for url in given.alerts.notify)
        alerts = given.alerts.model_copy(update={"notify": notify})
        return given.model_copy(update={"source": source, "alerts": alerts})

    elsewhere = os.environ.get("ROCMON_STORE")
    key, location = ("ROCMON_STORE", SecretStr(elsewhere)) if elsewhere else ("store", config.store)
    changes: dict[str, Any] = {"store": resolved(key, location, store)}
    if sources:
        changes["monitors"] = {name: monitor(name, given) for name, given in config.monitors.items()}
    return config.model_copy(update=changes)


def dashboard_password(config: Config) -> str | None:
    """Resolved only by what serves pages, so that other commands need not be given it."""
    given = config.dashboard.password
    if given is None and not os.environ.get("ROCMON_PASSWORD"):
        return None
    try:
        password = urls.expand("${ROCMON_PASSWORD}" if given is None else given.get_secret_value())
    except ValueError as error:
        raise ConfigError(f"{config.path}, dashboard.password: {error}") from None
    if not password:
        raise ConfigError(f"{config.path}, dashboard.password: cannot be empty.")
    conceal(password)
    return password


def _explain(problem: Mapping[str, Any]) -> str:
    place = [part for part in problem["loc"] if isinstance(part, str)]
    if problem["type"] == "extra_forbidden":
        text = "is not a known key." + did_you_mean(place[-1], _keys_at(place[:-1]))
        if len(place) == 1 and place[0] in Monitor.model_fields:
            text = "belongs under a [monitors.NAME] heading."
        elif len(place) > 1 and place[-1] == "store":
            text = "belongs at the top of the file, above every heading."
    elif place == ["monitors"]:
        text = "there is none. Add a [monitors.NAME] table, or let `rocmon init SOURCE` write one."
    elif problem["type"] == "value_error":
        text = str(problem["ctx"]["error"])
    else:
        text = _PROBLEMS.get(problem["type"]) or problem["msg"].replace("Input should", "must")
    if place[2:4] == ["threshold", "default"]:
        del place[3]
    return f"{'.'.join(place)}: {text}{'' if text[-1] in '.?' else '.'}"


def _keys_at(place: list[str]) -> list[str]:
    match place:
        case []:
            return [key for key in Config.model_fields if key not in OF_THE_FILE]
        case ["dashboard"]:
            return list(Dashboard.model_fields)
        case ["monitors", _]:
            return list(Monitor.model_fields)
        case ["monitors", _, "alerts"]:
            return list(AlertSettings.model_fields)
    return ["value", "from", "to"]
