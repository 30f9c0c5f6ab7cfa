"""One suite that gives the same results on every kind of source."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

import rocmon
from rocmon.pipeline.read import plan, rows
from tests.support import oracle
from tests.support.oracle import assert_agrees
from tests.support.project import BASE, BASE_RESULT, NOW
from tests.support.sources import TYPES

NOON = datetime(2025, 3, 4, 12, tzinfo=UTC)
USUAL = {"ts": "zoned", "score": "double", "label": "integer"}
BASE_ROWS = [(NOON, score, label) for score, label in BASE]
NAN, INFINITY = float("nan"), float("inf")
HOSTILE = '<a href="x">=1+1%{y}\''


def run(project, source, columns, rows, **keys):
    if not set(columns.values()) <= set(TYPES[source.kind]):
        pytest.skip(f"{source.kind} has no such type")
    return project.configure(**source.load(columns, rows), **keys).run()


def counts_by_date(project, grain="day"):
    return {str(row["window_date"]): row["n"] for row in project.windows(grain)}


@pytest.fixture
def in_small_batches(monkeypatch):
    monkeypatch.setattr(plan, "BATCH_ROWS", 400)
    monkeypatch.setattr(rows, "PART_ROWS", 300)


@pytest.mark.parametrize(
    ("kind", "zone"),
    [
        ("zoned", "America/New_York"),
        ("naive", "Australia/Sydney"),
        ("text", "Asia/Kathmandu"),
        ("integer", "Europe/Berlin"),
    ],
)
@pytest.mark.usefixtures("in_small_batches")
@pytest.mark.slow
def test_random_rows_across_a_change_of_clocks_agree_with_scikit_learn(project, source, kind, zone):
    rng, size = np.random.default_rng(1), 1200
    start = datetime(2025, 3, 5, tzinfo=UTC) + timedelta(days=22 * (kind != "zoned"))
    times = [start + timedelta(seconds=int(second)) for second in rng.integers(0, 12 * 86400, size)]
    spell = {
        "zoned": lambda time: time,
        "naive": lambda time: time.astimezone(ZoneInfo("Asia/Kolkata")).replace(tzinfo=None),
        "text": lambda time: time.astimezone(ZoneInfo("Pacific/Honolulu")).isoformat(),
        "integer": lambda time: int(time.timestamp()) * 1000,
    }[kind]
    scores, labels = rng.integers(0, 1024, size) / 1024, rng.choice([0, 1, None], size, p=[0.6, 0.3, 0.1])
    models, regions = rng.choice(["a", "b"], size), rng.choice(["north", "south"], size)
    table = list(zip(map(spell, times), scores.tolist(), labels, map(str, models), map(str, regions), strict=True))
    columns = USUAL | {"ts": kind, "model": "text", "region": "text"}
    run(
        project,
        source,
        columns,
        table,
        model="model",
        segments=["region"],
        timezone=zone,
        source_timezone="Asia/Kolkata",
    )

    dates = np.array([str(time.astimezone(ZoneInfo(zone)).date()) for time in times])
    stored = project.windows() + project.query("SELECT * FROM rocmon_segment_metrics WHERE grain = 'day'")
    assert sum(row["n"] for row in stored) == 2 * size
    for row in stored:
        own = (dates == str(row["window_date"])) & (models == row["model"])
        own &= regions == row.get("segment_value", regions)
        known = own & (labels != None)  # noqa: E711
        assert_agrees(row, oracle.counts_and_auc(labels[known], scores[known], 0.5) | {"n": own.sum()})
    assert project.run().windows_written == 0


@pytest.mark.parametrize(
    ("kind", "negative", "positive"),
    [
        ("boolean", False, True),
        ("bit", 0, 1),
        ("enum", "no", "yes"),
        ("text", " F", "True "),
        ("decimal", 0, 1),
        ("double", 0.0, 1.0),
    ],
)
def test_labels_of_any_type_need_no_configuration(project, source, kind, negative, positive):
    run(project, source, USUAL | {"label": kind}, [(NOON, score, [negative, positive][label]) for score, label in BASE])
    assert_agrees(project.windows()[0], BASE_RESULT)


@pytest.mark.parametrize("kind", ["single", "decimal", "text"])
@pytest.mark.parametrize("digits", [None, 2])
def test_score_equal_to_the_threshold_is_flagged_whatever_its_type(project, source, kind, digits):
    table = [(NOON, str(score) if kind == "text" else score, 1) for score in (0.7, 0.699, 0.29, 0.289)]
    run(project, source, USUAL | {"score": kind}, table, threshold=0.7, score_digits=digits)
    assert project.windows()[0]["tp"] == 1
    project.configure(threshold=0.29).run()
    assert project.windows()[0]["tp"] == 3


def test_empty_labels_are_unlabelled_and_scores_that_are_no_numbers_rejected(project, source):
    odd = [(NOON, 0.5, None), (NOON, 0.5, NAN), (NOON, NAN, 1), (NOON, None, 0), (NOON, INFINITY, None)]
    result = run(project, source, USUAL | {"label": "double"}, odd + BASE_ROWS)
    assert_agrees(project.windows()[0], BASE_RESULT | {"n": 13, "n_unlabelled": 2, "n_rejected": 3})
    assert "3 rows: missing or non-finite score" in str(result.warnings[0])


def test_names_that_differ_in_case_or_look_like_markup_are_kept_as_they_are(project, source):
    names = ["Risk-A", "risk-a", HOSTILE, "Zürich 東京", None]
    table = [(*row, name, name) for name in names for row in BASE_ROWS]
    run(project, source, USUAL | {"model": "text", "region": "text"}, table, model="model", segments=["region"])
    stored = project.query("SELECT * FROM rocmon_segment_metrics WHERE grain = 'day'")
    assert sorted((row["model"], row["segment_value"], row["n"]) for row in stored) == sorted(
        (name or "(none)", name or "(none)", 8) for name in names
    )


def test_list_of_scores_is_one_model_each(project, source):
    table = [(NOON, score, label, 1 - score) for score, label in BASE] + [(None, 0.5, 1, 0.5)]
    result = run(project, source, USUAL | {"Other Score": "double"}, table, score=["score", "Other Score"])
    assert {row["model"]: row["auc"] for row in project.windows()} == pytest.approx(
        {"score": 13 / 15, "Other Score": 2 / 15}
    )
    assert result.rows_read == 9


def test_logged_decisions_alone_give_a_matrix_and_no_auc(project, source):
    table = [(NOON, score >= 0.5, label) for score, label in BASE] + [(NOON, None, 1)]
    run(project, source, {"ts": "zoned", "flag": "boolean", "label": "integer"}, table, score=None, prediction="flag")
    assert_agrees(project.windows()[0], BASE_RESULT | {"auc": None, "brier": None, "n_rejected": 1})


def test_each_id_counts_once_and_copies_that_disagree_are_one_rejected_row(project, source):
    table = [(*row, place) for place, row in enumerate(BASE_ROWS)]
    table += [(NOON, 0.9, 1, 0), (NOON, 0.9, 1, 0), (NOON, 0.8, None, 1)]
    table += [(NOON, 0.5, 1, 50), (NOON, 0.5, 0, 50), (NOON, 0.5, 1, 60), (NOON, 0.6, 1, 60)]
    table += [(NOON, 0.5, None, None)] * 2
    run(project, source, USUAL | {"id": "integer"}, table, id="id")
    assert_agrees(project.windows()[0], BASE_RESULT | {"n": 12, "n_rejected": 2, "n_unlabelled": 2})


def test_ids_that_are_bytes_stay_apart(project, source):
    ids = [bytes([byte] * 16) for byte in range(1, 256)] + [bytes(15) + bytes([byte]) for byte in range(1, 5)]
    run(project, source, USUAL | {"id": "bytes"}, [(NOON, 0.5, 1, each) for each in [*ids, *ids, None]], id="id")
    assert counts_by_date(project) == {"2025-03-04": len(ids) + 1}


@pytest.mark.parametrize("lower_is_positive", [False, True])
def test_score_digits_keeps_the_matrix_exact_and_bounds_the_auc(project, source, lower_is_positive):
    rng = np.random.default_rng(2)
    labels = rng.integers(0, 2, 500)
    scores = np.append((rng.normal(labels[:-3]) / 2).round(4), [0.3, 0.3001, 0.2999])
    table = [(NOON, *row) for row in zip(scores.tolist(), labels.tolist(), strict=True)]
    run(project, source, USUAL, table, score_digits=1, threshold=0.3, lower_is_positive=lower_is_positive)
    sign = -1 if lower_is_positive else 1
    (row,), wanted = project.windows(), oracle.counts_and_auc(labels, sign * scores, sign * 0.3)
    assert 0 < abs(row["auc"] - wanted.pop("auc")) <= row["auc_error"] < 0.05
    assert_agrees(row, wanted)


def test_hour_that_happens_twice_is_two_windows_in_one_long_day(project, source):
    table = [(datetime(2025, 10, 26, hour, 30, tzinfo=UTC), 0.5, 1) for hour in (0, 1)]
    run(project, source, USUAL, table, timezone="Europe/Berlin", grains=["hour", "day"])
    hours, day = (rocmon.read_metrics(project.path, grain=grain) for grain in ("hour", "day"))
    assert hours.window_start.dt.hour.tolist() == [0, 1]
    assert ((day.window_end - day.window_start).tolist(), day.n.tolist()) == ([timedelta(hours=25)], [2])


def test_local_times_that_are_skipped_or_repeated_are_counted_on_their_days(project, source):
    table = [(datetime(2025, 3, 30, 2, 30), 0.5, 1), (datetime(2025, 10, 26, 2, 30), 0.5, 1)]
    run(project, source, USUAL | {"ts": "naive"}, table, timezone="Europe/Berlin", source_timezone="Europe/Berlin")
    assert counts_by_date(project) == {"2025-03-30": 1, "2025-10-26": 1}


def test_times_without_a_zone_need_one_named_when_the_calendar_is_not_utc(project, source):
    if "naive" not in TYPES[source.kind]:
        pytest.skip(f"{source.kind} has no such type")
    keys = source.load(USUAL | {"ts": "naive"}, [(datetime(2025, 3, 4, 23, 30), 0.5, 1)])
    assert 'source_timezone = "Europe/Berlin"' in project.configure(**keys, timezone="Europe/Berlin").attempt().error


def test_bare_dates_are_days_of_the_calendar_and_weeks_cross_the_new_year(project, source):
    days = [date(2025, 12, 28), date(2025, 12, 29), date(2025, 12, 31), date(2026, 1, 2)]
    run(project, source, USUAL | {"ts": "date"}, [(day, 0.5, 1) for day in days], timezone="America/Los_Angeles")
    assert counts_by_date(project) == dict.fromkeys(map(str, days), 1)
    assert counts_by_date(project, "week") == {"2025-12-22": 1, "2025-12-29": 3}


@pytest.mark.parametrize("kind", ["integer", "double", "text"])
def test_epoch_numbers_of_mixed_units_land_on_one_hour(project, source, kind):
    spell = {"integer": int, "double": float, "text": str}[kind]
    table = [(spell(number), 0.5, 1) for number in (1741089600, 1741089600000, 1741089600000000, 0)]
    run(project, source, USUAL | {"ts": kind}, table, grains=["hour"])
    project.run()
    stored = rocmon.read_metrics(project.path)
    assert (stored.window_start.tolist(), stored.n.tolist(), stored.held.tolist()) == ([NOON], [3], [False])


@pytest.mark.usefixtures("in_small_batches")
@pytest.mark.slow
def test_iso_text_in_mixed_spellings_lands_on_one_day_in_every_pass(project, source, monkeypatch):
    spellings = ["2025-03-04 00:00:00", "2025-03-04T09:00:00Z", "2025-03-04 10:00:00.250", "2025-03-05T01:00:00+05:00"]
    spellings += ["2025-03-04T23:59:59.9996", "2025-03-05 01:00:00+0200", "2025-03-04"]
    others = ["2025-03-03 12:00:00", "2025-03-05 12:00:00", "2025-03-06 12:00:00", "2025-02-31", "junk", None]
    monkeypatch.setattr(plan, "BATCH_ROWS", 1)
    run(project, source, USUAL | {"ts": "text"}, [(text, 0.5, 1) for text in spellings + others])
    for _ in range(2):
        assert counts_by_date(project) == {"2025-03-03": 1, "2025-03-04": 7, "2025-03-05": 1, "2025-03-06": 1}
        assert "Left out 3 rows" in str(project.run().warnings[0])


def test_placeholder_dates_are_counted_as_unreadable(project, source):
    placeholders = [date(1900, 1, 1), date(1970, 1, 1), date(2299, 12, 31), None]
    placeholders += [] if source.kind == "clickhouse" else [date(1, 1, 1), date(9999, 12, 31)]
    result = run(project, source, USUAL | {"ts": "date"}, [(day, 0.5, 1) for day in [NOON.date(), *placeholders]])
    assert counts_by_date(project) == {"2025-03-04": 1}
    assert f"Left out {len(placeholders)} rows" in str(result.warnings[0])


def test_ambiguous_dates_ask_for_a_format_and_then_follow_it(project, source):
    project.configure(**source.load(USUAL | {"ts": "text"}, [("03/04/2025", 0.5, 1)]))
    assert 'time_format = "%d/%m/%Y"' in project.attempt().error
    project.configure(time_format="%d/%m/%Y").run()
    assert counts_by_date(project) == {"2025-04-03": 1}


def test_own_labels_must_be_named_and_spelt_right(project, source):
    table = [(NOON, score, ["stayed", "Churned"][label]) for score, label in BASE]
    project.configure(**source.load(USUAL | {"label": "text"}, table))
    assert 'the labels are "churned", "stayed"' in project.attempt().error
    assert (
        '"churned", "stayed", and never "chruned"'
        in project.configure(positive="chruned", negative="stayed").attempt().error
    )
    assert project.windows() == []
    project.configure(positive="churned").run()
    assert_agrees(project.windows()[0], BASE_RESULT)


def test_missing_column_is_named_with_those_there_are(project, source):
    project.configure(**source.load({"ts": "zoned", "scores": "double", "label": "integer"}, BASE_ROWS))
    error = project.attempt().error
    assert error.startswith("rocmon.toml, monitors.m.score: the ")
    assert error.endswith('has no column "score".\nIt has: ts, scores, label. Did you mean "scores"?')


def test_empty_source_is_no_error(project, source):
    assert [note.kind for note in run(project, source, USUAL, []).warnings] == ["no_rows"]


def test_mixed_case_names_with_odd_characters_are_quoted(project, database):
    odd = "Is Fraud" if database.kind == "trino" else "Is 100% :Fraud"
    keys = database.load({"When": "zoned", "select": "double", odd: "integer"}, BASE_ROWS, "Fraud Scores")
    project.configure(**keys, time="When", score="select", label=odd).run()
    assert_agrees(project.windows()[0], BASE_RESULT)


def test_view_in_a_named_schema_is_read(project, database):
    table = database.load(USUAL, BASE_ROWS)["table"]
    own = database.url.rpartition("/")[2]
    schema = {"postgresql": "public", "mariadb": own, "trino": own, "clickhouse": "default"}.get(database.kind, "main")
    database.run(f"CREATE VIEW v_{table} AS SELECT * FROM {table}")
    project.configure(source=database.url, table=f"{schema}.v_{table}").run()
    assert_agrees(project.windows()[0], BASE_RESULT)


def test_prediction_that_a_left_join_finds_no_label_for_is_unlabelled(project, database):
    rows = [(place, NOON, score) for place, (score, _) in enumerate([*BASE, (0.5, None)])]
    predictions = database.load({"id": "integer", "ts": "zoned", "score": "double"}, rows)["table"]
    labels = database.load({"id": "integer", "label": "integer"}, list(enumerate(label for _, label in BASE)))["table"]
    never_null = "assumeNotNull(label)" if database.kind == "clickhouse" else "label"
    query = f"""
        SELECT p.ts AS ts, p.score AS score, l.label AS label  -- 100% of them, at 12:00
        FROM {predictions} p LEFT JOIN (SELECT id, {never_null} AS label FROM {labels}) l ON l.id = p.id
        WHERE 'a:b' LIKE 'a:%' AND ' :c' <> '%(d)s';
    """
    project.configure(source=database.url, table=None, query=query).run()
    assert_agrees(project.windows()[0], BASE_RESULT | {"n_unlabelled": 1})


def test_missing_table_is_named_with_the_nearest(project, database):
    table = database.load(USUAL, BASE_ROWS)["table"]
    error = project.configure(source=database.url, table=f"{table}s").attempt().error
    assert f'has no table "{table}s"' in error
    assert f'Did you mean "{table}"?' in error


@pytest.mark.parametrize("kind", ["zoned", "date", "integer", "text"])
@pytest.mark.slow
def test_updated_at_finds_a_change_to_an_old_day_without_rechecking(project, database, kind):
    def stamp(day):
        moment = datetime(2026, 1, day, tzinfo=UTC)
        return {"zoned": moment, "date": moment.date(), "integer": day, "text": str(moment)}[kind]

    columns = USUAL | {"updated": kind}
    table = [(NOON + timedelta(days=10 * day), 0.5, 1, stamp(1 + (day == 3))) for day in range(4)]
    keys = database.load(columns, table)
    project.configure(**keys, updated_at="updated", recheck="never").run()
    for day, updated, seen in (0, 1, 1), (1, 2, 2), (2, 3, 2):
        database.add(keys["table"], columns, [(NOON + timedelta(days=10 * day), 0.5, 0, stamp(updated))])
        project.run(NOW + timedelta(hours=day + 1))
        if updated > 1:
            assert project.windows()[day]["n"] == seen
    assert project.run(NOW + timedelta(hours=5)).rows_read == 1
