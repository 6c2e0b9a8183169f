"""Typed HTTP routes and their OpenAPI description, for the Jupyter extension and the facility app alike."""
