"""Runs in the C++ reader: the process that holds libclang for one kernel."""
