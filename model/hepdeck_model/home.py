"""Where a user's state lives. HEPDECK_HOME moves all of it."""

import os
from pathlib import Path

import platformdirs


def _moved_home() -> Path | None:
    home = os.environ.get("HEPDECK_HOME")
    return Path(home).expanduser().absolute() if home else None


def state_directory() -> Path:
    """Cluster records, their keys, and run records."""
    return _moved_home() or platformdirs.user_state_path("hepdeck")


def cache_directory() -> Path:
    """What can be fetched or made again. The private journal cache is its `journal` subdirectory."""
    home = _moved_home()
    return home / "cache" if home else platformdirs.user_cache_path("hepdeck")
