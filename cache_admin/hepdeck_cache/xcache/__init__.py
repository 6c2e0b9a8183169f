"""A site's XCache."""
