"""The long-running service: the scheduler, and the web server around the dashboard."""
