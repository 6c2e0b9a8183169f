"""Runs in a runner: event loops and merges. `session` is the entry point."""
