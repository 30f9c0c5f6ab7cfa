"""Real servers, and builders of data, for the tests and benchmarks."""
