"""Sizes past which rocmon refuses a source, so that a wrong column cannot fill memory."""

MODELS = 10_000
SEGMENT_VALUES = 1_000
LABEL_VALUES = 1_000
NAME_LENGTH = 250
SCORES_IN_WINDOW = 50_000_000
