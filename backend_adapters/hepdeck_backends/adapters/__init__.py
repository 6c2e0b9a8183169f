"""One adapter for each backend. The supervisor calls them; nothing else knows which backend it has."""
