"""The object cache, in an S3 bucket."""
