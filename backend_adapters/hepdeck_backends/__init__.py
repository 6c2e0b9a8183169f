"""The backends, the supervisor that runs a cluster on them, and its clients. Start at `client.clusters`."""
