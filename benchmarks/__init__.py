"""Measurements of speed and of statistical behaviour. docs/performance.md says how to run them."""
