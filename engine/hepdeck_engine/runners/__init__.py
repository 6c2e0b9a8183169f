"""ROOT runs in runners: processes forked from a parent that has already started it.

A worker keeps one runner for one digest of the user's C++. Ending the runner is how a task is cancelled, how a
segfault spares the worker, and how changed code replaces the old, which Cling cannot do in place.
"""
