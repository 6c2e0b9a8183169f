"""Identifies callers, by the app's own tokens or through JupyterHub."""
