"""The user's proxy, Kerberos ticket, bearer token and S3 keys: finding them, and keeping the workers' copies fresh."""
