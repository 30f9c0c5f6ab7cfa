"""Sizes past which rocmon refuses a source, so that a wrong column cannot fill memory."""

MODELS = 10_000
"""Models of one monitor on one day, or in 40,000 rows."""
SEGMENT_VALUES = 1_000
"""Values of one segment on one day, or in 4,000 rows. Group them in a query, or choose a coarser column."""
LABEL_VALUES = 1_000
"""Distinct labels in one read."""
NAME_LENGTH = 250
"""Characters in the name of a model or of a segment value."""
SCORES_IN_WINDOW = 50_000_000
"""Scores of one day, and distinct scores of one model in one window. `score_digits` lifts it."""
