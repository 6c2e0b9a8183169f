"""Reads what users type or paste: sizes, durations, URLs, wildcards, lists of files and JSON."""
