"""Estimates, and the public view of them."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

METRICS = ("sensitivity", "specificity", "ppv", "npv", "accuracy", "auc")
BANDS = [metric + end for metric in METRICS for end in ("", "_low", "_high")]
PUBLIC = ["tp", "fp", "fn", "tn", *BANDS, "psi"]
KEY = ("monitor", "model", "segment", "grain", "window_start")


def upgrade() -> None:
    op.create_table(
        "rocmon_internal_estimates",
        *(sa.Column(name, sa.Text, primary_key=True) for name in KEY[:-1]),
        sa.Column("window_start", sa.DateTime(timezone=True), primary_key=True),
        sa.Column("in_baseline", sa.Boolean, nullable=False),
        *(sa.Column(name, sa.Double) for name in (*PUBLIC, *(f"blind_{name}" for name in BANDS))),
    )
    op.create_table(
        "rocmon_internal_calibrators",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("monitor", "model")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("choice", "baseline")),
        sa.Column("calibrator", sa.Text),
        sa.Column("windows", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "rocmon_internal_estimated",
        sa.Column("monitor", sa.Text, primary_key=True),
        sa.Column("version", sa.BigInteger, nullable=False),
        sa.Column("choice", sa.Text, nullable=False),
    )
    op.execute(f"""
        CREATE VIEW rocmon_estimates AS
        SELECT w.monitor, w.model, w.grain, w.window_start, w.window_end, w.window_date, w.status,
            w.n, w.n_labelled, w.n_unlabelled, e.in_baseline, {", ".join(f"e.{name}" for name in PUBLIC)}
        FROM rocmon_internal_estimates AS e
        JOIN rocmon_internal_windows AS w ON {" AND ".join(f"w.{name} = e.{name}" for name in KEY)}""")
