"""The adapter for the batch systems that dask-jobqueue knows."""
