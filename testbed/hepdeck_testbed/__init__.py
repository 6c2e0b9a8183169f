"""Real services and generated datasets for tests, benchmarks and the tour. Linux only, and not in the wheel."""
