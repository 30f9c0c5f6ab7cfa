"""What was read from the sources."""

import sqlalchemy as sa
from sqlalchemy import JSON, BigInteger, Boolean, Double, Integer, LargeBinary, Text

from rocmon.store.schema.parts import index, key, metadata, required
from rocmon.store.types import Timestamp

monitors = sa.Table(
    "rocmon_internal_monitors",
    metadata,
    key("monitor"),
    # How the source is read: the fingerprint of the settings, and what reading under them has shown.
    sa.Column("reading", Text),
    sa.Column("sliceable", Boolean),
    sa.Column("seen_labels", JSON),
    sa.Column("updated_mark", JSON),
    sa.Column("examples", JSON),
    # What is published: under which settings and at what moment, and a number that moves with each change.
    sa.Column("settings", Text),
    sa.Column("published_at", Timestamp),
    sa.Column("version", BigInteger, nullable=False, default=0),
    sa.Column("notes", JSON),
    sa.Column("next_run_at", Timestamp),
)

# The settings behind each fingerprint that a base window still carries.
readings = sa.Table("rocmon_internal_readings", metadata, key("monitor"), key("reading"), required("settings", Text))

# When each part of the source was last read. A row covers the days up to the next row's.
stretches = sa.Table(
    "rocmon_internal_stretches",
    metadata,
    key("monitor"),
    key("day", Integer),
    required("n", BigInteger),
    required("n_undated", BigInteger),
    sa.Column("checked_at", BigInteger),
)

# The fields of a BaseWindow.
base_windows = sa.Table(
    "rocmon_internal_base_windows",
    metadata,
    key("monitor"),
    key("model"),
    key("start", BigInteger),
    required("day", Integer),
    required("hourly", Boolean),
    *(required(name, BigInteger) for name in ("first", "n", "scores", "labels", "unlabelled", "entries")),
    *(required(name, BigInteger) for name in ("most_scores", "most_labels")),
    sa.Column("lowest", Double),
    sa.Column("highest", Double),
    required("digest", Text),
    required("reading", Text),
    required("held", Boolean),
)
index(base_windows, "monitor day")

tallies = sa.Table(
    "rocmon_internal_tallies",
    metadata,
    key("monitor"),
    key("model"),
    key("start", BigInteger),
    key("segment"),
    required("tally", LargeBinary),
)

# Days whose tallies are ahead of what is published.
unpublished = sa.Table("rocmon_internal_unpublished", metadata, key("monitor"), key("model"), key("day", Integer))
