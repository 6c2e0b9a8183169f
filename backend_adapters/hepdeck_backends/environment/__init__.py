"""Packs the Python environment for `ship_environment`, and unpacks it on the nodes."""
