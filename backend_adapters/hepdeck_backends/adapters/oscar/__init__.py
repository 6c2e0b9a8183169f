"""The adapter for OSCAR. The services' own code is in `hepdeck_backends.oscar`."""
