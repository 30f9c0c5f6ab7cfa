"""Models or periods side by side, from the store alone."""
