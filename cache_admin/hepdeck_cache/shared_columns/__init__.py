"""Stored columns that a group shares, in a directory or a bucket."""
