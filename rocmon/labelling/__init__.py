"""What a model's own rows show of its labels: when they are in, and whether a flag prevents them. No I/O."""
