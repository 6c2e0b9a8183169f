"""The routes of the dataset view and the cache inspector."""
