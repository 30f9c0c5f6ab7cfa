"""Commands that set models side by side."""


def compare() -> None:
    """Compare models, or one model in two periods."""


def evaluate() -> None:
    """Evaluate a file once."""
