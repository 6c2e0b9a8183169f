"""Keeps datasets warm."""
