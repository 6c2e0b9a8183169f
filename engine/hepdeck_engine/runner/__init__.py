"""Runs in a runner, and needs no ROOT: checks of input files, and look-ups in the reuse store."""
