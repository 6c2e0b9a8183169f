"""The process that touches caches: on a host that the app cannot reach, or as the child of the app itself."""
