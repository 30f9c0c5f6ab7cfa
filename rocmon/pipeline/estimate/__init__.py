"""Step 5 of a pass: estimate what the published windows will measure once their labels are in."""
