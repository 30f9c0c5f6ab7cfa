from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

import rocmon
from rocmon.config import Settings
from rocmon.errors import ConfigError
from rocmon.schedule import next_pass

MONITOR = """
[monitors.m]
source = "sqlite:///data.db"
table = "t"
time = "ts"
label = "y"
score = "s"
"""


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "rocmon.toml").write_text(text, encoding)
        return rocmon.load_config(tmp_path / "rocmon.toml")

    return load


def source_of(config):
    return sa.make_url(config.monitors["m"].source.get_secret_value())


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("treshold = 0.5", 'monitors.m.treshold: is not a known key. Did you mean "threshold"?'),
        ("[monitors.m.alerts]\nmindrop = 0.1", 'Did you mean "min_drop"?'),
        ('store = "sqlite:///x.db"', "monitors.m.store: belongs at the top of the file"),
        ('threshold = "0.5"', "monitors.m.threshold.value: must be a number, without quotes."),
        ("threshold = nan", "must be a finite number"),
        ("threshold = [{ from = 2026-01-01, value = 0.5 }]", 'needs one entry without "from"'),
        ("threshold = [0.5, 0.6]", "has two values for the same date"),
        ("threshold = 0.125\nscore_digits = 2", "thresholds can have no more decimals"),
        ('timezone = "Europe/Berln"', 'Did you mean "Europe/Berlin"?'),
        ('grains = ["daily"]', "must be 'hour', 'day', 'week'"),
        ("label_delay = 14", 'monitors.m.label_delay: must be a duration in quotes, such as "30s"'),
        ('every = "61 * * * *"', "is not a valid crontab line: bad minute"),
        ('every = "often"', 'must be a duration such as "5m", or a crontab line'),
        ('missing_label = "negative"', "needs label_delay"),
        ('positive = "a"', "give both positive and negative"),
        ('positive = 1\nnegative = "1.0"', "a value is both positive and negative"),
        ('query = "SELECT 1"', "give table or query, not both"),
        ('prediction = "p"\nthreshold = 0.5', "remove threshold"),
        ("id = oops", "is not valid TOML: Invalid value (at line 8"),
        ('[monitors.n]\nsource = "${NOT_SET}"\ntime = "t"\nlabel = "l"\nscore = "s"', "variable NOT_SET is not set"),
        ('[monitors.n]\nsource = "a.csv"\nlabel = "l"\nscore = "s"', "monitors.n.time: is missing."),
        ('[monitors.n]\nsource = "a.db"\ntable = "t"\ntime = "t"\nlabel = "l"\nscore = "s"', "sqlite:///file.db"),
    ],
)
def test_mistake_is_named_with_its_place_and_its_fix(load, lines, message):
    with pytest.raises(ConfigError) as raised:
        load(MONITOR + lines)
    assert message in str(raised.value)


def test_store_must_be_sqlite_or_postgresql(load):
    with pytest.raises(ConfigError, match="store: must be a SQLite or PostgreSQL URL"):
        load('store = "mysql://host/db"' + MONITOR)


def test_paths_are_relative_to_the_file_even_with_a_byte_order_mark(load, tmp_path):
    config = load(MONITOR, "utf-8-sig")
    assert source_of(config).database == str(tmp_path / "data.db")
    assert config.store.get_secret_value() == f"sqlite:///{tmp_path}/rocmon.db"


@pytest.mark.parametrize(
    ("scheme", "driver"),
    [("postgres", "psycopg"), ("postgresql", "psycopg"), ("postgresql+psycopg2", "psycopg"), ("mysql", "pymysql")],
)
def test_pasted_scheme_gets_the_driver_that_rocmon_uses(load, scheme, driver):
    assert source_of(load(MONITOR.replace("sqlite:///data.db", f"{scheme}://host/db"))).get_driver_name() == driver


def test_password_from_a_variable_needs_no_escaping_and_is_not_shown(load, monkeypatch):
    monkeypatch.setenv("SECRET", "p@ss/w%41rd:#")
    config = load(MONITOR.replace("sqlite:///data.db", "postgresql://me:${SECRET}@host/db"))
    assert (source_of(config).password, source_of(config).host) == ("p@ss/w%41rd:#", "host")
    assert "w%" not in repr(config)


def test_url_that_a_password_breaks_is_not_repeated(load):
    with pytest.raises(ConfigError, match="is not a database URL") as raised:
        load(MONITOR.replace("sqlite:///data.db", "postgresql://me:top@secret@host/db"))
    assert "secret" not in str(raised.value)


def test_settings_come_back_whole_from_the_stores_copy(load):
    lines = 'label_delay = "36h"\nthreshold = { a = [0.5, { from = 2026-03-01, value = 1 }] }\n'
    lines += 'positive = [true, "x"]\nnegative = 0'
    monitor = load(MONITOR + lines).monitors["m"]
    copy = Settings.model_validate_json(monitor.as_json())
    assert (copy.read_fingerprint, copy.publish_fingerprint, copy.label_delay) == (
        monitor.read_fingerprint,
        monitor.publish_fingerprint,
        36 * 3600,
    )


@pytest.mark.parametrize(
    ("every", "due"),
    [
        ("15 6 * * 0", "2026-03-08T10:15"),
        ("15 6 * * 7", "2026-03-08T10:15"),
        ("0 0 20 * 5", "2026-03-06T05:00"),
        ("@daily", "2026-03-05T05:00"),
        ("1h30m", "2026-03-04T13:30"),
    ],
)
def test_schedule_has_crontabs_meaning_in_the_monitors_zone(load, every, due):
    monitor = load(f'{MONITOR}every = "{every}"\ntimezone = "America/New_York"').monitors["m"]
    assert next_pass(monitor, datetime(2026, 3, 4, 12, tzinfo=UTC)) == datetime.fromisoformat(f"{due}Z")
