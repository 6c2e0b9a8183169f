"""ROOT's TFilePrefetch as a cache."""
