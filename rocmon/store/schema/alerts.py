"""Alerts, the health of each model, and the messages on their way out."""

import sqlalchemy as sa
from sqlalchemy import JSON, Double, Integer, Text

from rocmon.store.schema.parts import index, key, metadata, required
from rocmon.store.types import Moment, Serial

alerts = sa.Table(
    "rocmon_alerts",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    required("monitor", Text),
    *(sa.Column(name, Text) for name in ("model", "segment", "segment_value", "grain")),
    required("rule", Text),
    sa.Column("metric", Text),
    sa.Column("window_start", Moment),
    # About when the trouble began, which is at or before the window that raised the alert.
    sa.Column("began_at", Moment),
    required("raised_at", Moment),
    sa.Column("value", Double),
    sa.Column("baseline", Double),
    # firing, resolved or withdrawn
    required("state", Text),
    sa.Column("resolved_at", Moment),
    required("message", Text),
)
index(alerts, "monitor model")

# One row for each watched metric of a whole model.
health = sa.Table(
    "rocmon_internal_health",
    metadata,
    *map(key, ("monitor", "model", "metric")),
    required("grain", Text),
    # healthy, degraded, learning, unjudgeable or retired
    required("health", Text),
    sa.Column("baseline", Double),
    # Whose windows the baseline is made of: with `versions`, the first version's.
    sa.Column("baseline_model", Text),
    sa.Column("baseline_start", Moment),
    sa.Column("baseline_end", Moment),
)

# One message for one channel. The channel's URL is a secret, so only its digest and its scheme are kept.
outbox = sa.Table(
    "rocmon_internal_outbox",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    required("monitor", Text),
    sa.Column("model", Text),
    required("alert_ids", JSON),
    *(required(name, Text) for name in ("channel", "scheme", "title", "body")),
    required("created_at", Moment),
    required("attempts", Integer),
    sa.Column("next_attempt_at", Moment),
    sa.Column("sent_at", Moment),
    sa.Column("error", Text),
)
