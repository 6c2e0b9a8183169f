"""Runs in the kernel: the dataframes and results that the user holds. `frames` is the entry point."""
