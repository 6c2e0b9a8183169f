"""Fills histograms of simulated samples and data, and normalises them to the files that were read."""
