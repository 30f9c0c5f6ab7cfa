"""Step 1 of a pass: choose the days to read, and tally the source's rows for them."""
