"""Step 2 of a pass: store the new tallies, except where the source has lost rows."""
