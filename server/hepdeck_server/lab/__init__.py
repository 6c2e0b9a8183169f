"""The Jupyter server extension: the API of the sidebar and the live panels. It never imports ROOT."""
