"""Compares stored runs by their provenance, and exports one as a script."""
