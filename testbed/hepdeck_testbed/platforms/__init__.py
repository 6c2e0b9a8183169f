"""Spark, Lambda and OSCAR on this host."""
