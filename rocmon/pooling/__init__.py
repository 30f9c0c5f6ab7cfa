"""The one way from a model and dates to numbers, for publishing, estimates, pages, reports and comparisons.

`runs` says which base windows make up each window, `stored` adds their tallies up, and `model` does both for the
dates that a person chose.
"""
