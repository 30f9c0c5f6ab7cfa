"""Database URLs as people write them: with variables, relative paths and older scheme names."""

import os
import re
from pathlib import Path
from urllib.parse import parse_qsl, quote

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from rocmon.errors import conceal

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_PASSWORD = re.compile(r"(?<=://)([^:/@]*:)([^/]*)(?=@)")
_HARMLESS_PARAMETER = re.compile(
    r"host|port|user|dbname|database|catalog|schema|warehouse|role|driver|interface|path|unix_socket|charset|secure"
    r"|client_encoding|application_name|target_session_attrs|ssl[-_]?(mode|ca|cert|rootcert)|http_scheme|\w*timeout",
    re.IGNORECASE,
)
_HARMLESS_VALUE = re.compile(r"true|false|yes|no|on|off|[01]?|\$\{\w+\}", re.IGNORECASE)
_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mariadb+pymysql",
    "clickhouse": "clickhousedb",
}


def expand(text: str) -> str:
    """Fill in `${NAME}` from the environment. As the password of a URL it needs no percent-encoding."""

    def value(match: re.Match[str]) -> str:
        if not (found := os.environ.get(match[1])):
            raise ValueError(f"the environment variable {match[1]} is not set. Set it: export {match[1]}=...")
        return found

    def password(match: re.Match[str]) -> str:
        return match[1] + _VARIABLE.sub(lambda variable: quote(value(variable), safe=""), match[2])

    return _VARIABLE.sub(value, _PASSWORD.sub(password, text, count=1))


def without_password(text: str, placeholder: str) -> str:
    """A URL as it was typed, with a placeholder for its password unless that is a variable already."""
    return _PASSWORD.sub(lambda match: match[0] if _VARIABLE.fullmatch(match[2]) else match[1] + placeholder, text, 1)


def secret_parameters(url: str) -> list[str]:
    """The values in a URL's query, except those that are known to be harmless."""
    pairs = parse_qsl(url.partition("?")[2])
    return [
        value for name, value in pairs if not (_HARMLESS_PARAMETER.fullmatch(name) or _HARMLESS_VALUE.fullmatch(value))
    ]


def is_url(location: str) -> bool:
    return "://" in location


def resolve(location: str, folder: Path) -> str:
    """A URL that SQLAlchemy can open from any working directory, or an absolute path."""
    if not is_url(location):
        return str(folder / Path(location).expanduser())
    url = _parse(location)
    backend = url.get_backend_name()
    # These are read through one driver's own interface, whichever the URL names.
    url = url.set(drivername=_DRIVERS.get(backend if "postgres" in backend else url.drivername, url.drivername))
    if backend in {"sqlite", "duckdb"}:
        name = (url.database or "").removeprefix("file:")
        if name in {"", ":memory:"}:
            raise ValueError(f"needs a file, as in {backend}:///data.db")
        url = URL.create(backend, database=str(folder / Path(name).expanduser()))
    return url.render_as_string(hide_password=False)


def describe(location: str) -> str:
    """A source or store for a message: no password, and no parameters, which can hold one."""
    if not is_url(location):
        return location
    url = make_url(location)
    if not url.host and url.database:
        return url.database
    return url.set(drivername=url.get_backend_name(), query={}).render_as_string()


def _parse(location: str) -> URL:
    try:
        url = make_url(location)
    except ArgumentError, ValueError:
        url = None
    # An unescaped @ or / in a password spills it into the host or the database name.
    if url is None or "@" in (url.host or "") or (url.host and "@" in (url.database or "")):
        raise ValueError(
            "is not a database URL. It should look like postgresql://user:${PASSWORD}@host:5432/database. "
            "A password with special characters is safest in such a variable."
        )
    for secret in url.password or "", *secret_parameters(url.render_as_string()):
        conceal(secret)
    return url
