"""What is published."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Date, Double, Integer, LargeBinary, Text

from rocmon.metrics.catalog import CELLS, COUNTS, INNER_COUNTS, METRIC_COLUMNS
from rocmon.store.schema.parts import index, key, metadata, required, window_key
from rocmon.store.types import Serial, Timestamp

models = sa.Table(
    "rocmon_internal_models",
    metadata,
    key("monitor"),
    key("model"),
    required("probabilities", Boolean),
    required("publishing", Text),
)

windows = sa.Table(
    "rocmon_internal_windows",
    metadata,
    *window_key(),
    key("segment_value"),
    required("window_end", Timestamp),
    required("window_date", Date),
    required("status", Text),
    required("held", Boolean),
    *(required(name, BigInteger) for name in COUNTS),
    sa.Column("threshold", Double),
    *(sa.Column(name, BigInteger) for name in CELLS),
    *(sa.Column(name, Double) for name in METRIC_COLUMNS),
    required("computed_at", Timestamp),
    *(sa.Column(name, BigInteger) for name in INNER_COUNTS),
    # When time alone will next change this window.
    sa.Column("changes_at", BigInteger),
)
index(windows, "monitor grain model window_start", "segment = ''")
index(windows, "monitor changes_at", "changes_at IS NOT NULL")

# Points are a JSON list of [cut-off, false positives, true positives].
curves = sa.Table(
    "rocmon_internal_curves",
    metadata,
    *window_key(),
    required("negatives", BigInteger),
    required("positives", BigInteger),
    required("points", Text),
)

# Thinned tallies of large windows, with thresholds and missing labels already applied.
sketches = sa.Table(
    "rocmon_internal_sketches",
    metadata,
    *window_key(),
    # How many base windows it is made of.
    required("members", Integer),
    required("tally", LargeBinary),
)

FORMER = (*COUNTS, *CELLS, "auc")
revisions = sa.Table(
    "rocmon_revisions",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    *(required(name, Text) for name in ("monitor", "model", "grain")),
    required("window_start", Timestamp),
    required("revised_at", Timestamp),
    required("reason", Text),
    *(sa.Column(name, windows.c[name].type) for name in FORMER),
)
index(revisions, "monitor model grain window_start")

runs = sa.Table(
    "rocmon_runs",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    required("monitor", Text),
    required("started_at", Timestamp),
    required("duration_s", Double),
    required("outcome", Text),
    required("rows_read", BigInteger),
    required("windows_written", BigInteger),
    sa.Column("error", Text),
)
index(runs, "monitor id")

METRICS_COLUMNS = (
    *("monitor", "model", "grain", "window_start", "window_end", "window_date", "status", "held"),
    *(*COUNTS, "threshold", *CELLS, *METRIC_COLUMNS, "computed_at"),
)
"""The columns of `rocmon_metrics`."""
