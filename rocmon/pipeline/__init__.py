"""A pass of one monitor. `run` calls its steps: `read`, `reconcile`, `publish`, `estimate` and `alerts`."""
