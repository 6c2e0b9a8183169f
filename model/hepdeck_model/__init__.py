"""What every layer agrees on: errors, records and wire shapes. Imports neither ROOT nor Dask."""
