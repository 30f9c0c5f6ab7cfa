"""Plotly figures as plain dicts, which are many times faster to build than validated ones."""
