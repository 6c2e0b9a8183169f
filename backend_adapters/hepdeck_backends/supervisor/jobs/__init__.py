"""The worker pool of a cluster that submits jobs, and what the supervisor serves to its workers."""
