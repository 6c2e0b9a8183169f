"""The environment of a platform's node, which knows nothing of the user's shell."""

import os
from pathlib import Path

from hepdeck_testbed.quick_root import QUICK_ROOT


def environment(directory: Path) -> dict[str, str]:
    """Return the variables of a node whose home and temporary files are in `directory`."""
    (directory / "tmp").mkdir(parents=True, exist_ok=True)
    kept = {name: os.environ[name] for name in ("PATH", "JAVA_HOME", *QUICK_ROOT) if name in os.environ}
    own = {"HOME": str(directory), "TMPDIR": str(directory / "tmp"), "PYTHONNOUSERSITE": "1"}
    return kept | own | {"AWS_EC2_METADATA_DISABLED": "true"}
