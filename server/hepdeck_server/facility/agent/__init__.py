"""The agent: looks after caches on its host, for an app that it connects out to."""
