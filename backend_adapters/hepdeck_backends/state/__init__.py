"""State that a cluster's processes share: its directory, the workers' settings and the run records."""
