"""The supervisor's part in clusters that have no Dask workers: Spark, Lambda and OSCAR."""
