"""The first store: its tables and the public views."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Date, Double, Integer, LargeBinary, Text

revision = "0001"
down_revision = None

MOMENT = sa.DateTime(timezone=True)
SERIAL = BigInteger().with_variant(Integer(), "sqlite")

COUNTS = "n n_labelled n_unlabelled n_rejected"
CELLS = "tp fp fn tn"
BANDS = """
    sensitivity sensitivity_low sensitivity_high specificity specificity_low specificity_high
    ppv ppv_low ppv_high npv npv_low npv_high accuracy accuracy_low accuracy_high auc auc_low auc_high
"""
METRICS = f"""
    {BANDS} auc_se auc_error fpr fnr fdr false_omission_rate f1 mcc balanced_accuracy lr_positive lr_negative
    prevalence flag_rate average_precision brier calibration_error
"""
WINDOW = f"grain window_start window_end window_date status held {COUNTS} threshold {CELLS} {METRICS} computed_at"


def keys(names: str, kind: Any = Text) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, primary_key=True, autoincrement=False) for name in names.split()]


def required(names: str, kind: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names.split()]


def optional(names: str, kind: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names.split()]


def window_key() -> list[sa.Column[Any]]:
    return keys("monitor model segment grain") + keys("window_start", MOMENT)


def serial() -> list[sa.Column[Any]]:
    return [sa.Column("id", SERIAL, primary_key=True)]


def table(name: str, *groups: list[sa.Column[Any]]) -> None:
    op.create_table(name, *(column for group in groups for column in group))


def index(table_name: str, columns: str, where: str | None = None) -> None:
    condition = None if where is None else sa.text(where)
    name = f"{table_name}_by_{'_'.join(columns.split()[1:3])}"
    op.create_index(name, table_name, columns.split(), sqlite_where=condition, postgresql_where=condition)


def listed(names: str, prefix: str = "") -> str:
    return ", ".join(prefix + name for name in names.split())


def upgrade() -> None:
    create_ledger()
    create_results()
    create_estimates()
    create_alerts()
    create_views()


def create_ledger() -> None:
    table(
        "rocmon_internal_monitors",
        keys("monitor"),
        optional("reading", Text),
        optional("sliceable", Boolean),
        optional("seen_labels updated_mark examples", JSON),
        optional("settings", Text),
        optional("published_at", MOMENT),
        required("version", BigInteger),
        optional("notes", JSON),
        optional("next_run_at", MOMENT),
    )
    table("rocmon_internal_readings", keys("monitor reading"), required("settings", Text))
    table(
        "rocmon_internal_stretches",
        keys("monitor"),
        keys("day", Integer),
        required("n n_undated", BigInteger),
        optional("checked_at", BigInteger),
    )
    table(
        "rocmon_internal_base_windows",
        keys("monitor model"),
        keys("start", BigInteger),
        required("day", Integer),
        required("hourly", Boolean),
        required("first n scores labels unlabelled entries most_scores most_labels", BigInteger),
        optional("lowest highest", Double),
        required("digest reading", Text),
        required("held", Boolean),
    )
    index("rocmon_internal_base_windows", "monitor day")
    table(
        "rocmon_internal_tallies",
        keys("monitor model"),
        keys("start", BigInteger),
        keys("segment"),
        required("tally", LargeBinary),
    )
    table("rocmon_internal_unpublished", keys("monitor model"), keys("day", Integer))


def create_results() -> None:
    table(
        "rocmon_internal_models",
        keys("monitor model"),
        required("probabilities", Boolean),
        required("publishing", Text),
    )
    table(
        "rocmon_internal_windows",
        window_key(),
        keys("segment_value"),
        required("window_end", MOMENT),
        required("window_date", Date),
        required("status", Text),
        required("held", Boolean),
        required(COUNTS, BigInteger),
        optional("threshold", Double),
        optional(CELLS, BigInteger),
        optional(METRICS, Double),
        required("computed_at", MOMENT),
        optional("positives negatives n_flagged n_assumed n_assumed_flagged", BigInteger),
        optional("rejected_label rejected_score rejected_prediction rejected_copies changes_at", BigInteger),
    )
    index("rocmon_internal_windows", "monitor grain model window_start", "segment = ''")
    index("rocmon_internal_windows", "monitor changes_at", "changes_at IS NOT NULL")
    table("rocmon_internal_curves", window_key(), required("negatives positives", BigInteger), required("points", Text))
    table("rocmon_internal_sketches", window_key(), required("members", Integer), required("tally", LargeBinary))
    table(
        "rocmon_revisions",
        serial(),
        required("monitor model grain", Text),
        required("window_start revised_at", MOMENT),
        required("reason", Text),
        optional(f"{COUNTS} {CELLS}", BigInteger),
        optional("auc", Double),
    )
    index("rocmon_revisions", "monitor model grain window_start")
    table(
        "rocmon_runs",
        serial(),
        required("monitor", Text),
        required("started_at", MOMENT),
        required("duration_s", Double),
        required("outcome", Text),
        required("rows_read windows_written", BigInteger),
        optional("error", Text),
    )
    index("rocmon_runs", "monitor id")


def create_estimates() -> None:
    table(
        "rocmon_internal_estimates",
        window_key(),
        required("in_baseline", Boolean),
        optional(f"psi {CELLS} {BANDS}", Double),
        optional(" ".join(f"blind_{name}" for name in BANDS.split()), Double),
    )
    table(
        "rocmon_internal_calibrators",
        keys("monitor model"),
        required("choice baseline", Text),
        optional("calibrator", Text),
        required("windows", BigInteger),
    )
    table("rocmon_internal_estimated", keys("monitor"), required("version", BigInteger), required("choice", Text))


def create_alerts() -> None:
    table(
        "rocmon_alerts",
        serial(),
        required("monitor", Text),
        optional("model segment segment_value grain", Text),
        required("rule", Text),
        optional("metric", Text),
        optional("window_start began_at ended_at", MOMENT),
        required("raised_at", MOMENT),
        optional("value baseline", Double),
        required("state", Text),
        optional("resolved_at", MOMENT),
        required("message", Text),
        optional("channels", JSON),
        required("n_channels", Integer),
    )
    index("rocmon_alerts", "monitor model")
    index("rocmon_alerts", "monitor state")
    table("rocmon_internal_watches", keys("monitor model"), required("watch", JSON))
    table("rocmon_internal_watched", keys("monitor"), required("mark", Text))
    table(
        "rocmon_internal_health",
        keys("monitor model metric"),
        required("grain health", Text),
        optional("baseline", Double),
        optional("baseline_model", Text),
        optional("baseline_start baseline_end", MOMENT),
    )
    table(
        "rocmon_internal_outbox",
        serial(),
        required("monitor", Text),
        optional("model", Text),
        required("channel title body", Text),
        required("is_firing", Boolean),
        required("created_at", MOMENT),
        required("attempts", Integer),
        required("next_attempt_at", MOMENT),
        optional("error", Text),
    )


def create_views() -> None:
    if op.get_bind().dialect.name == "sqlite":
        points, place, element = "json_each(c.points) AS p", "p.key", "json_extract(p.value, '$[{}]')"
    else:
        points = "json_array_elements(CAST(c.points AS json)) WITH ORDINALITY AS p(value, place)"
        place, element = "CAST(p.place - 1 AS integer)", "CAST(p.value ->> {} AS double precision)"
    views = {
        "rocmon_metrics": f"""
            SELECT monitor, model, {listed(WINDOW)}
            FROM rocmon_internal_windows WHERE segment = ''""",
        "rocmon_segment_metrics": f"""
            SELECT monitor, model, segment, segment_value, {listed(WINDOW)}
            FROM rocmon_internal_windows WHERE segment <> ''""",
        # CROSS JOIN keeps SQLite to this order, which looks up one row for each model and grain.
        "rocmon_latest": f"""
            SELECT w.monitor, w.model, {listed(WINDOW, "w.")}
            FROM rocmon_internal_models AS m
            CROSS JOIN (
                SELECT 'hour' AS grain UNION ALL SELECT 'day' UNION ALL SELECT 'week'
                UNION ALL SELECT 'month' UNION ALL SELECT 'quarter' UNION ALL SELECT 'year'
            ) AS g
            CROSS JOIN rocmon_internal_windows AS w
            WHERE w.monitor = m.monitor AND w.model = m.model AND w.segment = '' AND w.grain = g.grain
            AND w.window_start = (
                SELECT f.window_start FROM rocmon_internal_windows AS f
                WHERE f.monitor = m.monitor AND f.model = m.model AND f.segment = '' AND f.grain = g.grain
                AND f.status = 'final'
                ORDER BY f.window_start DESC LIMIT 1
            )""",
        "rocmon_roc_points": f"""
            SELECT c.monitor, c.model, c.grain, c.window_start, {place} AS point, {element.format(0)} AS cutoff,
                {element.format(1)} / c.negatives AS false_positive_rate,
                {element.format(2)} / c.positives AS true_positive_rate
            FROM rocmon_internal_curves AS c, {points} WHERE c.segment = ''""",
        "rocmon_estimates": f"""
            SELECT monitor, model, grain, window_start, window_end, window_date, status, n, n_labelled, n_unlabelled,
                in_baseline, {listed(f"{CELLS} {BANDS}", "e.")}, psi
            FROM rocmon_internal_estimates AS e
            JOIN rocmon_internal_windows USING (monitor, model, segment, grain, window_start)""",
    }
    for name, query in views.items():
        op.execute(f"CREATE VIEW {name} AS {query}")
