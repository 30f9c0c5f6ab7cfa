"""Single HTML files that need no server. They are made of the same specs as the pages."""
