"""Users' clusters and runs, as they report themselves."""
