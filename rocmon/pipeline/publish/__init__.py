"""Step 3 of a pass: measure the stale windows of every grain."""
