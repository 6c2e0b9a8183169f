"""Runs in a Dask worker."""
