"""The protocol between the app and its agents."""
