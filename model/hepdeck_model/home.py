"""The directories for a user's state and caches. HEPDECK_HOME moves all of them."""

import os
from pathlib import Path

import platformdirs


def _hepdeck_home() -> Path | None:
    home = os.environ.get("HEPDECK_HOME")
    return Path(home).expanduser().absolute() if home else None


def state_directory() -> Path:
    """Return the directory for cluster records, their keys, and run records."""
    return _hepdeck_home() or platformdirs.user_state_path("hepdeck")


def cache_directory() -> Path:
    """Return the directory for data that can be fetched or made again, such as the private `journal` cache."""
    home = _hepdeck_home()
    return home / "cache" if home else platformdirs.user_cache_path("hepdeck")
