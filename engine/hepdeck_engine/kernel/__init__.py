"""Runs in the kernel, and needs no ROOT: drives a run on an executor, and keeps its record."""
