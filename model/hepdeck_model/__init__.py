"""The errors, records, settings and wire shapes that all layers share. Imports neither ROOT nor Dask."""
