"""Starts the testbed's daemons so that they listen only on loopback and end with the tests."""
