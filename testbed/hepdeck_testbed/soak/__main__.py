"""The soak test's command line. The test needs a mount namespace of its own, for a disk that it can fill."""

import argparse
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from hepdeck_testbed.errors import ServiceError
from hepdeck_testbed.soak import site
from hepdeck_testbed.soak.faults import FAULTS
from hepdeck_testbed.soak.scenario import SoakError, run_scenario

_IS_APART = "HEPDECK_SOAK_HAS_OWN_MOUNTS"


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run soak", description="Run analyses on Slurm while things break.")
    parser.add_argument("--minutes", type=float, default=20, help="0 for each fault once")
    parser.add_argument("--longest-fault", type=float, default=60, metavar="SECONDS")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--only", default="", metavar="WORDS", help="only the faults with these words in their names")
    options = parser.parse_args()
    if not (faults := [fault for fault in FAULTS if options.only in fault.name]):
        parser.error(f"The faults are: {'; '.join(fault.name for fault in FAULTS)}.")
    if not os.environ.get(_IS_APART):
        rights = ["--map-current-user", "--keep-caps"] if os.geteuid() else []
        command = ["unshare", "--mount", *rights, sys.executable, "-m", "hepdeck_testbed.soak", *sys.argv[1:]]
        os.execvpe(command[0], command, os.environ | {_IS_APART: "yes"})

    print(f"Seed {options.seed}", flush=True)
    scratch = Path(tempfile.mkdtemp(prefix="hepdeck-soak-"))
    (disk := scratch / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m,mode=700", "tmpfs", disk], check=True)
    try:
        with site.running(scratch, disk) as running:
            try:
                outcomes = run_scenario(running, 60 * options.minutes, faults, options.longest_fault, options.seed)
            except (SoakError, ServiceError):
                shutil.copytree(scratch / "home/clusters", scratch / "logs")
                raise
    except (SoakError, ServiceError) as error:
        sys.exit(f"FAILED: {error}\nThe logs are in {scratch}.")
    subprocess.run(["umount", "--lazy", disk], check=True)
    shutil.rmtree(scratch)
    print(f"{outcomes['right']} runs were right, and {outcomes['failed clearly']} failed clearly. Nothing has leaked.")


if __name__ == "__main__":
    main()
