"""Free space on disks and under quotas."""
