"""Readers' own calls to the plug-in: claims on files, the second fetch of corrupt bytes, and a source for uproot."""
