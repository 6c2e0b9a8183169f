"""What cannot be split into chunks, and runs in the kernel."""
