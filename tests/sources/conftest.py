import pytest

from rocmon.sources.sql.dialects import sqlite
from tests.support.sources import Database, Files

DATABASES = ["sqlite", "sqlite-arrow", "postgresql"]
DATABASES += [pytest.param(name, marks=pytest.mark.slow) for name in ("mariadb", "duckdb", "clickhouse")]
DATABASES.append(pytest.param("trino", marks=pytest.mark.cluster))


@pytest.fixture(scope="session")
def clickhouse_folder(tmp_path_factory):
    """A process can embed only one. An open session spares it starting anew for each query."""
    from chdb.session import Session

    with Session(str(folder := tmp_path_factory.mktemp("clickhouse"))):
        yield folder


@pytest.fixture(scope="session")
def trino():
    from tests.support.trino import Cluster

    with Cluster.running() as cluster:
        yield cluster


def make_source(request, tmp_path, monkeypatch):
    kind = request.param.removesuffix("-arrow")
    if kind in {"csv", "parquet"}:
        return Files(kind, tmp_path)
    if request.param == "sqlite-arrow":
        monkeypatch.setattr(sqlite, "ARROW_FROM_ROWS", 0)
    if kind in {"sqlite", "duckdb"}:
        return Database(kind, f"{kind}:///{tmp_path}/data.{kind}")
    if kind == "clickhouse":
        return Database(kind, f"clickhousedb://?interface=chdb&path={request.getfixturevalue('clickhouse_folder')}")
    return Database(kind, request.getfixturevalue(kind.removesuffix("ql")).new_database())


@pytest.fixture(params=DATABASES)
def database(request, tmp_path, monkeypatch):
    return make_source(request, tmp_path, monkeypatch)


@pytest.fixture(params=[*DATABASES, "csv", "parquet"])
def source(request, tmp_path, monkeypatch):
    return make_source(request, tmp_path, monkeypatch)
