"""Turns a request for a cluster into a running supervisor, and ends that supervisor again."""
