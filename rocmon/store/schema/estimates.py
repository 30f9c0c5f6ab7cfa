"""What needs no labels."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Double, Text

from rocmon.metrics.catalog import CELLS, METRICS
from rocmon.metrics.estimation import ESTIMATED
from rocmon.store.schema.parts import key, metadata, required, window_key

_BANDS = [column for name in ESTIMATED for column in METRICS[name].columns]

# One row for each window of a whole model. A blind estimate is made as if the window had no labels.
estimates = sa.Table(
    "rocmon_internal_estimates",
    metadata,
    *window_key(),
    sa.Column("in_baseline", sa.Boolean, nullable=False),
    *(sa.Column(name, Double) for name in ("psi", *CELLS, *_BANDS, *(f"blind_{name}" for name in _BANDS))),
)

calibrators = sa.Table(
    "rocmon_internal_calibrators",
    metadata,
    key("monitor"),
    key("model"),
    # The settings that chose the baseline, and a fingerprint of all that was fitted to.
    required("choice", Text),
    required("baseline", Text),
    sa.Column("calibrator", Text),
    # How many windows were estimated, which shows when one has gone.
    required("windows", BigInteger),
)

# The monitor's version and choice of baseline when its estimates were last complete.
estimated = sa.Table(
    "rocmon_internal_estimated", metadata, key("monitor"), required("version", BigInteger), required("choice", Text)
)
