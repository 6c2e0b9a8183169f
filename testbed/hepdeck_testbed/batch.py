"""Runs HTCondor and Slurm until its input ends: `python -m hepdeck_testbed.batch`.

When both take jobs it prints one line: the environment variables, as JSON, that lead their commands to them.
"""

import json
import os
import sys

from hepdeck_testbed.errors import ServiceError
from hepdeck_testbed.services.htcondor import HTCondor
from hepdeck_testbed.services.slurm import Slurm


def main() -> None:
    try:
        with Slurm() as slurm, HTCondor() as htcondor:
            path = os.pathsep.join([str(slurm.commands), htcondor.environment["PATH"]])
            print(json.dumps({**slurm.environment, **htcondor.environment, "PATH": path}), flush=True)
            sys.stdin.read()
    except ServiceError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
