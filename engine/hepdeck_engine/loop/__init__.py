"""What the kernel and a runner share of the generated loop: its plan, the types of its columns, and its results."""
