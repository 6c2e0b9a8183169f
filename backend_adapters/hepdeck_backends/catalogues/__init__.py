"""Datasets by name: from Rucio, from CERN Open Data, or from the facility's register."""
