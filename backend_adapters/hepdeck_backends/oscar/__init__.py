"""OSCAR, whose services start when an object appears in a bucket."""
