"""Grid storage on the testbed's hosts: a redirector with two data servers, an XCache, and logins."""
