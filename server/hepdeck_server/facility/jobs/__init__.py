"""Work on caches. A job is drafted, looked at and started, and agents carry out its steps."""
