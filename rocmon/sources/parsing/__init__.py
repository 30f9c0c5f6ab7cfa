"""Values as sources spell them, turned into numbers, names and times."""
