"""Runs in an OSCAR job. Deployments name `service`, so it must not move."""
