"""Database URLs as people write them: with variables, relative paths and older scheme names."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from rocmon.errors import conceal

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_PASSWORD = re.compile(r"(?<=://)([^:/@]*:)([^/]*)(?=@)")
SECRET_PARAMETER = re.compile(r"pass|pwd|secret|token|key|odbc_connect", re.IGNORECASE)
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


def without_secrets(text: str, placeholder: str) -> str:
    """A URL that has variables, with a placeholder for each password that is written out."""

    def hidden(match: re.Match[str]) -> str:
        return match[0] if _VARIABLE.fullmatch(match[2]) else match[1] + placeholder

    parameter = re.compile(rf"([?&]\w*(?:{SECRET_PARAMETER.pattern})\w*=)([^&]*)", re.IGNORECASE)
    return parameter.sub(hidden, _PASSWORD.sub(hidden, text, count=1))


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
    except (ArgumentError, ValueError):
        url = None
    # An unescaped @ or / in a password spills it into the host or the database name.
    if url is None or "@" in (url.host or "") or (url.host and "@" in (url.database or "")):
        raise ValueError(
            "is not a database URL. It should look like postgresql://user:${PASSWORD}@host:5432/database. "
            "A password with special characters is safest in such a variable."
        )
    conceal(url.password or "")
    for name, values in url.normalized_query.items():
        for value in values if SECRET_PARAMETER.search(name) else ():
            conceal(value)
    return url
