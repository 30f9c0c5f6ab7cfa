"""Small tallies share a pack, earlier states are kept, one table says what is stale, and labels have traits."""

from bisect import bisect_right
from collections import defaultdict
from datetime import date
from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Double, Integer, LargeBinary, SmallInteger, Text

from rocmon.migrations.helpers import MOMENT, altering, index, keys, optional, required, table

revision = "0002"
down_revision = "0001"

BASE, TALLIES, WINDOWS = (f"rocmon_internal_{name}" for name in ("base_windows", "tallies", "windows"))


def upgrade() -> None:
    rename_plainly()
    number_packs()
    keep_earlier_states()
    record_configurations()
    widen_update_marks()
    replace_marks()
    give_watches_columns()
    describe_labels()


def rename_plainly() -> None:
    op.rename_table("rocmon_internal_readings", "rocmon_internal_read_settings")
    op.rename_table("rocmon_internal_stretches", "rocmon_internal_checked_spans")
    op.execute("UPDATE rocmon_internal_checked_spans SET checked_at = 0 WHERE checked_at IS NULL")
    op.execute("ALTER TABLE rocmon_internal_read_settings RENAME COLUMN reading TO read_fingerprint")
    for old, new in ("reading", "read_fingerprint"), ("version", "edition"), ("notes", "warnings"):
        op.execute(f"ALTER TABLE rocmon_internal_monitors RENAME COLUMN {old} TO {new}")
    for column in *optional("fingerprints", JSON), *optional("good_pass_at", MOMENT):
        op.add_column("rocmon_internal_monitors", column)
    op.execute("""
        UPDATE rocmon_internal_monitors SET good_pass_at = coalesce((
            SELECT max(started_at) FROM rocmon_runs AS r
            WHERE r.monitor = rocmon_internal_monitors.monitor AND outcome = 'ok'), published_at)""")


def state_columns() -> list[sa.Column[Any]]:
    return [
        *required("pack n labels positives unlabelled entries first last first_negative first_positive", BigInteger),
        *required("first_unlabelled former_first intact present first_lack loss_seen_at since digest", BigInteger),
        *required("day place", Integer),
        *required("hold", SmallInteger),
        *required("hourly probabilities", Boolean),
        *required("read_fingerprint", Text),
    ]


def number_packs() -> None:
    """Each stored tally becomes a pack of one, byte for byte. A held window counts as purged.

    Digests and the moments of its rows are filled in when a day is next read.
    """
    former = "rocmon_internal_former"
    op.execute(f"CREATE TABLE {former} AS SELECT *, row_number() OVER () AS pack FROM {BASE}")
    op.drop_table(BASE)
    table(
        BASE,
        keys("monitor model"),
        keys("start", BigInteger),
        state_columns(),
        like=WINDOWS,
    )
    op.execute(f"""
        INSERT INTO {BASE}
        SELECT monitor, model, start, pack, n, labels, 0, unlabelled, entries, "first",
            start + CASE WHEN hourly THEN 3600 ELSE 90000 END, 0, 0, 0, 0, CASE WHEN held THEN 0 ELSE -1 END,
            0, 0, 0, 1, 0, day, 0, CASE WHEN held THEN 2 ELSE 0 END, hourly,
            lowest IS NULL OR (lowest >= 0 AND highest <= 1), reading
        FROM {former}""")
    index(BASE, "monitor day")

    op.rename_table(TALLIES, f"{former}_tallies")
    columns = (
        keys("pack", BigInteger) + keys("segment") + required("base_windows", Integer) + required("tally", LargeBinary)
    )
    table(TALLIES, keys("monitor"), columns, like=WINDOWS)
    op.execute(f"""
        INSERT INTO {TALLIES} SELECT monitor, pack, segment, 1, tally
        FROM {former} JOIN {former}_tallies USING (monitor, model, start)""")
    op.drop_table(f"{former}_tallies")
    op.drop_table(former)


def keep_earlier_states() -> None:
    name, key = "rocmon_internal_earlier_states", required("monitor model", Text) + required("start", BigInteger)
    table(name, key, state_columns(), required("replaced_at", BigInteger), required("reason", Text), like=WINDOWS)
    for columns in "monitor day", "monitor pack place", "monitor replaced_at":
        index(name, columns)
    op.add_column("rocmon_internal_checked_spans", *optional("digest", BigInteger))
    op.execute("UPDATE rocmon_internal_checked_spans SET digest = 0")


def record_configurations() -> None:
    for column in (
        *optional("config_path config_digest", Text),
        *optional("config_saved_at config_loaded_at removed_by", Double),
        *optional("is_configured", Boolean),
    ):
        op.add_column("rocmon_internal_monitors", column)


def widen_update_marks() -> None:
    """A mark was one value and its rows, on all days up to the year 2250."""
    monitors = sa.table("rocmon_internal_monitors", sa.column("monitor"), sa.column("updated_mark", JSON))
    for monitor, mark in op.get_bind().execute(monitors.select()).all():
        if mark:
            some = mark[0] is not None
            wider = {"values": mark[:some], "seen_at": [0] * some, "rows": mark[1:] * some, "until": 102268}
            op.get_bind().execute(monitors.update().where(monitors.c.monitor == monitor).values(updated_mark=wider))


def replace_marks() -> None:
    """A monitor without fingerprints has everything stale, so nothing that the former marks stood for is missed."""
    for name in "unpublished", "estimated", "watched", "calibrators":
        op.drop_table(f"rocmon_internal_{name}")
    table(
        "rocmon_internal_stale",
        required("monitor stage model", Text),
        required("first_day end_day", Integer),
        optional("grain reason", Text),
        like=WINDOWS,
    )
    index("rocmon_internal_stale", "monitor stage model")
    table(
        "rocmon_internal_calibrators",
        keys("monitor model"),
        keys("is_recent", Boolean),
        required("have_labels", Boolean),
        optional("since", BigInteger),
        required("starts edges counts between_variance", JSON),
        like=WINDOWS,
    )
    with altering("rocmon_internal_models") as models:
        models.drop_column("publishing")
    op.drop_index(f"{WINDOWS}_by_changes_at")
    with altering(WINDOWS) as windows:
        windows.drop_column("changes_at")
    index(WINDOWS, "monitor window_end", "segment = '' AND status <> 'final'")


def give_watches_columns() -> None:
    former = sa.table("rocmon_internal_watches", sa.column("monitor"), sa.column("model"), sa.column("watch", JSON))
    rows = [
        {"monitor": monitor, "model": model, "first_start": watch["marks"]["first_start"], "has_retired": False}
        | {"newest_start": watch["newest"][0], "newest_rows": watch["newest"][1]}
        | {name: watch[name] for name in ("grew_at", "is_live")}
        | {f"{feed}_{name}": value for feed in ("predictions", "labels") for name, value in watch[feed].items()}
        for monitor, model, watch in op.get_bind().execute(former.select())
    ]
    op.drop_table(former.name)
    watches = table(
        former.name,
        keys("monitor model"),
        required("first_start newest_start newest_rows grew_at", BigInteger),
        required("is_live has_retired", Boolean),
        optional("predictions_since predictions_due_at labels_since labels_due_at", BigInteger),
        required("predictions_waits labels_waits", JSON),
        like=WINDOWS,
    )
    op.bulk_insert(watches, rows)


def describe_labels() -> None:
    bands = " ".join(f"{band}_{count}" for band in ("near", "far") for count in ("rows", "below", "above"))
    added = {
        WINDOWS: optional(bands, Double),
        "rocmon_internal_models": optional("arrival", JSON) + optional("selective", Text),
        "rocmon_internal_health": optional("reason", Text),
    }
    for name, columns in added.items():
        for column in columns:
            op.add_column(name, column)
    count_positives()


def count_positives() -> None:
    """Of each base window, by the prevalence in the finest published window around it, until it is read again."""
    bind, found = op.get_bind(), defaultdict[tuple[str, str], dict[int, float]](dict)
    windows = f"""
        SELECT monitor, model, window_date, sum(positives), sum(n_labelled - n_assumed) FROM {WINDOWS}
        WHERE segment = '' GROUP BY monitor, model, grain, window_date ORDER BY max(window_end) DESC"""
    for monitor, model, first, positives, labels in bind.execute(sa.text(windows)):
        day = (date.fromisoformat(str(first)) - date(1970, 1, 1)).days
        found[monitor, model][day] = float(positives or 0) / float(labels or 1)
    days, rows = {key: sorted(shares) for key, shares in found.items()}, []
    for row in bind.execute(sa.text(f"SELECT monitor, model, start, day, labels FROM {BASE}")).all():
        if place := bisect_right(own := days.get((row.monitor, row.model), []), row.day):
            rows.append(
                {**row._mapping, "positives": round(row.labels * found[row.monitor, row.model][own[place - 1]])}
            )
    if rows:
        where = "monitor = :monitor AND model = :model AND start = :start"
        bind.execute(sa.text(f"UPDATE {BASE} SET positives = :positives WHERE {where}"), rows)
