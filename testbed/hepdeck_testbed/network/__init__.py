"""Addresses, and a simulated wide-area link."""
