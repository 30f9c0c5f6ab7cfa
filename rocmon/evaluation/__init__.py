"""Metrics for rows in memory or in a file, with no configuration or store."""
