"""The register of datasets."""
