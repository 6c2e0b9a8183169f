"""Runs in the supervisor: the process that holds a cluster's scheduler and keeps its workers going."""
