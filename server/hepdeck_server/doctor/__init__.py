"""Checks this host's installation, and says how to fix each fault. `hepdeck doctor` and the sidebar use it."""
