"""Runs in a worker, which passes each task to a runner: a process forked from one that has started ROOT.

A worker keeps one runner for one digest of the user's C++. Ending the runner is how a task is cancelled, how a
segfault spares the worker, and how changed code replaces the old, which Cling cannot do in place.
"""
