"""One adapter for each backend. Other code uses them only through the interfaces in `backend`."""
