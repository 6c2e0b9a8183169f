"""One interface to every kind of cache, whether it is on this host or on a cluster's nodes."""
