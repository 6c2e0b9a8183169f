"""What a Snapshot needs that is not ROOT's: its target, the storage there, layouts, and folders of parts."""
