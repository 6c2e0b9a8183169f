"""How a cluster's processes reach each other: addresses, TLS and Dask's settings."""
