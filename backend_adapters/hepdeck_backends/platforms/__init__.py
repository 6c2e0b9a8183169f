"""What the backends without Dask workers share. The supervisor drives the platform, and kernels send it their tasks."""
