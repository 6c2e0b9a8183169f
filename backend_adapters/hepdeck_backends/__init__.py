"""Places to run, and the supervisor: the process that is a cluster. `clusters` is the way in."""
