"""Live cuts in the dataset view."""
