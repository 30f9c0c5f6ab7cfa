"""Tallies, and every metric and curve as a pure function of them."""
