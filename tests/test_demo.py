"""The real flights, through the ordinary code."""

import numpy as np
import pandas as pd
import pytest

import rocmon
from rocmon.demo import FLIGHTS
from tests.support import oracle
from tests.support.project import serving
from tests.support.servers import execute

PERIODS = {"day": "D", "week": "W-SUN", "month": "M"}


@pytest.fixture(scope="module")
def flights():
    table = pd.read_csv(FLIGHTS)
    local = pd.to_datetime(table.scheduled_departure.str[:10])
    return table.assign(**{grain: local.dt.to_period(code).dt.start_time.dt.date for grain, code in PERIODS.items()})


@pytest.mark.parametrize("segment", [None, "origin", "carrier"])
@pytest.mark.parametrize("grain", [pytest.param(each, marks=[pytest.mark.slow] * (each == "day")) for each in PERIODS])
def test_every_window_agrees_with_scikit_learn(demo, flights, grain, segment):
    """All windows are checked for their matrix and AUC, and a seeded sample of each kind for every other metric."""
    stored = rocmon.read_metrics(demo, grain=grain, segment=segment)
    rows = stored.astype(object).where(stored.notna(), None).to_dict("records")
    groups = flights.groupby([grain, segment] if segment else grain).indices
    columns = {name: flights[name].to_numpy() for name in ("delayed", "schedule", "weather", "live")}
    assert len(rows) == 3 * len(groups)
    in_full = set(np.random.default_rng(0).choice(len(rows), 30, replace=False))
    for place, row in enumerate(rows):
        own = groups[(row["window_date"], row["segment_value"]) if segment else row["window_date"]]
        labelled = own[~np.isnan(columns["delayed"][own])]
        check = oracle.expected if place in in_full else oracle.counts_and_auc
        wanted = check(columns["delayed"][labelled], columns[row["model"]][labelled], 0.25)
        oracle.assert_agrees(row, wanted | {"n": len(own), "n_labelled": len(labelled)})


def test_demo_says_where_its_files_are_and_serves(tmp_path):
    with serving(tmp_path, "demo") as service:
        assert service.get("/")[0] == 200
        assert "rocmon-demo/rocmon.toml" in service.log
        assert execute(f"sqlite:///{tmp_path}/rocmon-demo/flights.db", "SELECT count(*) FROM flights") == [(72_000,)]
