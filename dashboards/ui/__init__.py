"""The parts that pages and reports are made of."""
