"""Alerts, health and the outbox."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

MOMENT = sa.DateTime(timezone=True)
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "rocmon_alerts",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("monitor", sa.Text, nullable=False),
        *(sa.Column(name, sa.Text) for name in ("model", "segment", "segment_value", "grain")),
        sa.Column("rule", sa.Text, nullable=False),
        sa.Column("metric", sa.Text),
        sa.Column("window_start", MOMENT),
        sa.Column("began_at", MOMENT),
        sa.Column("ended_at", MOMENT),
        sa.Column("raised_at", MOMENT, nullable=False),
        sa.Column("value", sa.Double),
        sa.Column("baseline", sa.Double),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("resolved_at", MOMENT),
        sa.Column("message", sa.Text, nullable=False),
        sa.Column("channels", sa.JSON),
    )
    op.create_index("rocmon_alerts_by_model", "rocmon_alerts", ["monitor", "model"])
    op.create_index("rocmon_alerts_by_state", "rocmon_alerts", ["monitor", "state"])
    op.create_table(
        "rocmon_internal_watches",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("monitor", "model")),
        sa.Column("watch", sa.JSON, nullable=False),
    )
    op.create_table(
        "rocmon_internal_watched",
        sa.Column("monitor", sa.Text, primary_key=True),
        sa.Column("mark", sa.Text, nullable=False),
    )
    op.create_table(
        "rocmon_internal_health",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("monitor", "model", "metric")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("grain", "health")),
        sa.Column("baseline", sa.Double),
        sa.Column("baseline_model", sa.Text),
        *(sa.Column(name, MOMENT) for name in ("baseline_start", "baseline_end")),
    )
    op.create_table(
        "rocmon_internal_outbox",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("monitor", sa.Text, nullable=False),
        sa.Column("model", sa.Text),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("channel", "title", "body")),
        sa.Column("is_firing", sa.Boolean, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("next_attempt_at", MOMENT, nullable=False),
        sa.Column("error", sa.Text),
    )
