"""Estimates."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "rocmon_internal_estimates",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("monitor", "model", "segment", "grain")),
        sa.Column("window_start", sa.DateTime(timezone=True), primary_key=True),
        sa.Column("psi", sa.Double),
    )
