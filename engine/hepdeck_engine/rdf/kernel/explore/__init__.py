"""Live cuts: books the graphs of some histograms again, with other thresholds and without some filters."""
