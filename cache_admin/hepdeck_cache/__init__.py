"""The Python side of the caches: sets them up, sends reads through them, and maintains their contents."""
