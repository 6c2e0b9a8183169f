"""Real services for tests, one in each module."""
