"""Decides which tasks of a run are due, and which workers get them."""
