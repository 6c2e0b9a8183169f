"""The parts of live cuts that need no ROOT."""
