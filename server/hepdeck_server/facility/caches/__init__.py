"""What the app knows of the caches: their tiers, their files, and who uses them."""
