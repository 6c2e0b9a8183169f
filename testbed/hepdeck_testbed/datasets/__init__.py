"""Seeded, simulated datasets. Each is generated once and kept; none loads ROOT into the calling process."""
