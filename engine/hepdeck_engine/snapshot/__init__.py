"""The parts of Snapshot that need no ROOT: its target, the storage there, layouts, and folders of parts."""
