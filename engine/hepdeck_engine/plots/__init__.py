"""Stacks scaled histograms, and writes plots as pictures and ROOT files. Needs no ROOT."""
