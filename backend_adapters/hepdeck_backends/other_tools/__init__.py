"""Support for ROOT's own distributed RDataFrame and other tools, in the kernel and in workers alike."""
