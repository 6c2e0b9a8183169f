"""The agent process. It connects to the app, and scans and changes the caches on its own host for it."""
