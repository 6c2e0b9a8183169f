"""The adapter for HTCondor."""
