"""Single HTML files that need no server. They are laid out with the dashboard's own widgets and figures."""
