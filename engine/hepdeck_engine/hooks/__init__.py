"""Steps into imports, into calls of Cling, into the exit and into ROOT's private packages. Loads no ROOT."""
