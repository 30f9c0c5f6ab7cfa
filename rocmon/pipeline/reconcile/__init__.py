"""Step 2 of a pass: store the new tallies, and keep what retention has taken from the source."""
