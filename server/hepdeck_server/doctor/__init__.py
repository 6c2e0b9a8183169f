"""What hepdeck finds on this host, and how to mend what is wrong: for `hepdeck doctor` and the sidebar."""
