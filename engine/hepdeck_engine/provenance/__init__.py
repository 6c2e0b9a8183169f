"""Completes and stores the provenance of runs. Nothing here needs ROOT, so it can run in the background."""
