"""Runs in the Lambda function. Deployments name `handler`, so it must not move."""
