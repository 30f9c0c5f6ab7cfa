"""Alerts, the health of each model, and the messages on their way out."""

import sqlalchemy as sa
from sqlalchemy import JSON, Boolean, Double, Integer, Text

from rocmon.store.schema.parts import index, key, metadata, required
from rocmon.store.types import Serial, Timestamp

alerts = sa.Table(
    "rocmon_alerts",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    required("monitor", Text),
    *(sa.Column(name, Text) for name in ("model", "segment", "segment_value", "grain")),
    required("rule", Text),
    sa.Column("metric", Text),
    sa.Column("window_start", Timestamp),
    # About when the trouble began, which is at or before the window that raised the alert.
    sa.Column("began_at", Timestamp),
    # The end of the episode's last window. Unlike resolved_at, it does not lag by the wait for labels.
    sa.Column("ended_at", Timestamp),
    required("raised_at", Timestamp),
    sa.Column("value", Double),
    sa.Column("baseline", Double),
    # firing, resolved or withdrawn
    required("state", Text),
    sa.Column("resolved_at", Timestamp),
    required("message", Text),
    # Digests of the channels that were told that it is firing, and not yet that it is over.
    sa.Column("channels", JSON),
    required("n_channels", Integer),
)
index(alerts, "monitor model")
index(alerts, "monitor state")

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
    sa.Column("baseline_start", Timestamp),
    sa.Column("baseline_end", Timestamp),
)

# What each model's alerts were last worked out from: the fields of a Watch.
watches = sa.Table("rocmon_internal_watches", metadata, key("monitor"), key("model"), required("watch", JSON))

# The version of the results, and the settings, that a monitor's watches are up to date with.
watched = sa.Table("rocmon_internal_watched", metadata, key("monitor"), required("mark", Text))

# One message for one channel, until it is delivered. The channel's URL is a secret, so only a digest is kept.
outbox = sa.Table(
    "rocmon_internal_outbox",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    required("monitor", Text),
    sa.Column("model", Text),
    *(required(name, Text) for name in ("channel", "title", "body")),
    required("is_firing", Boolean),
    required("created_at", Timestamp),
    required("attempts", Integer),
    required("next_attempt_at", Timestamp),
    sa.Column("error", Text),
)
