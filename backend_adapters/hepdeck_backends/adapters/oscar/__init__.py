"""The adapter for OSCAR. The service's own code is in `hepdeck_backends.oscar`."""
