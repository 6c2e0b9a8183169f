"""The demonstration that `./run facility` starts."""
