"""Jobs on caches, such as evictions. A job is drafted, previewed and started, and agents carry out its steps."""
