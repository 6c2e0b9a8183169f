"""Runs that a driver carries out in place of the kernel, and their stored values."""
