"""Support for other tools' tasks, in the kernel and in workers alike."""
