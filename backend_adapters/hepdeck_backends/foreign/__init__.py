"""Code that knows nothing of hepdeck: ROOT's own distributed RDataFrame, coffea, and any other Dask task.

Such tasks run in the worker process itself, not in a runner.
"""
