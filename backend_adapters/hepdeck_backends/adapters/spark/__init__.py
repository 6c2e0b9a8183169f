"""The adapter for Apache Spark."""
