"""Step 4 of a pass: judge the published windows, and put what is new in the outbox."""
