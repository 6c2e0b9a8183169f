"""The Jupyter server extension: what the sidebar and the monitor talk to. It never imports ROOT."""
