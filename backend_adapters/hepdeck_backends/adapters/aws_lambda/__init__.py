"""The adapter for AWS Lambda. The function's own code is in `hepdeck_backends.aws_lambda`."""
