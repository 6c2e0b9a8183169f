"""Catalogues of datasets on loopback: Rucio's own server, and a stand-in for the CERN Open Data portal."""
