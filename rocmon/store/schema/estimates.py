"""What needs no labels."""

import sqlalchemy as sa
from sqlalchemy import Double

from rocmon.store.schema.parts import metadata, window_key

estimates = sa.Table("rocmon_internal_estimates", metadata, *window_key(), sa.Column("psi", Double))
