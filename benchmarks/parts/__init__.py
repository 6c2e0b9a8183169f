"""One module for each part that `./run bench --only` names, and their load generator."""
