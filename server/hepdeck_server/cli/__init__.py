"""The `hepdeck` command."""

from hepdeck_server.cli.commands import app, main

__all__ = ["app", "main"]
