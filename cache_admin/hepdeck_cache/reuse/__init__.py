"""The reuse store, which holds one user's partial results and stored columns."""
