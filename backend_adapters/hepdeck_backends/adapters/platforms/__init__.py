"""What the adapters for Spark, Lambda and OSCAR share. These platforms have no Dask workers."""
