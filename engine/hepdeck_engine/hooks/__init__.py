"""Steps into imports, into calls of Cling and into ROOT's private packages. Loads no ROOT."""
