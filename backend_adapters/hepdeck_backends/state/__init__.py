"""What a cluster's processes all read: the cluster's directory, the workers' settings and the run records."""
