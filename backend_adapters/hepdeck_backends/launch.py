"""What a worker is told when it starts."""

import sys
from pathlib import Path

from hepdeck_model.shape import Shape


class WorkerLaunch(Shape):
    """It goes on the command line, which every user can read: paths to keys, never keys."""

    scheduler: str
    tls_file: Path
    job_directory: Path
    """Private, and on the node's own disk. Workers with the same one share a runners' parent."""
    cache: Path | None

    def command(self, name: str) -> list[str]:
        return [sys.executable, "-P", "-m", "hepdeck_backends.worker", name, self.model_dump_json()]
