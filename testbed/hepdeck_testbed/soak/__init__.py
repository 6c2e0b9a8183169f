"""The soak test: analyses on Slurm, while one thing after another breaks. `./run soak` starts it."""
