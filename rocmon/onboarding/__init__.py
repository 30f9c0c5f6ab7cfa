"""Writing a first configuration, and trying one out."""
