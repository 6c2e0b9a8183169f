"""Runs in a client of the supervisor: the kernel, the Jupyter server or the command line."""
