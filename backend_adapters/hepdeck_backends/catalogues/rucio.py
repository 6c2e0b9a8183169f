"""Lists the files of a Rucio dataset or container, with their replicas.

Rucio's client runs in a child process. It reads its configuration only once, changes `sys.argv`, and may prompt.
"""

import importlib.util
import subprocess
import sys

from hepdeck_backends.catalogues.replies import Reply
from hepdeck_model.errors import InstallationError


def ask(did: str) -> Reply:
    if not importlib.util.find_spec("rucio"):
        raise InstallationError("Datasets from Rucio need its client. Run `pip install 'hepdeck[rucio]'`.")
    command = [sys.executable, "-P", "-m", f"{__package__}.rucio_process", did]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode:
        why = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InstallationError(f"Rucio's client cannot be run: {why or f'it ends with status {done.returncode}'}")
    return Reply.model_validate_json(done.stdout)
