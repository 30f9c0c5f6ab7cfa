"""A pass: bring the tallies in line with the source, then the published windows in line with the tallies."""
