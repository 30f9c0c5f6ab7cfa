"""One window's metrics as plain values."""

import math

import numpy as np

from rocmon.metrics.catalog import CELLS, COUNTS, METRIC_COLUMNS, measure
from rocmon.metrics.inputs import MetricInputs

Values = dict[str, float | int | None]


def public_values(inputs: MetricInputs, threshold: float | None) -> Values:
    """The counts and metrics of `rocmon_metrics`, with None for undefined."""
    measured = measure(inputs) | {"threshold": np.array([threshold], np.float64)}
    values = {name: float(measured[name][0]) for name in (*COUNTS, "threshold", *CELLS, *METRIC_COLUMNS)}
    return {
        name: None if math.isnan(value) else int(value) if name in COUNTS + CELLS else value
        for name, value in values.items()
    }
