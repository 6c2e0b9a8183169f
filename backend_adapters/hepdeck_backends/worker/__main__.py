"""The worker process: `python -m hepdeck_backends.worker NUMBER KEY JOB_DIRECTORY NODE LAUNCH`."""

import sys
from pathlib import Path

from hepdeck_backends.state.launch import WorkerLaunch
from hepdeck_backends.worker.process import run_worker
from hepdeck_backends.worker.slot_plugin import WorkerLocation

if __name__ == "__main__":
    number, tls_file, job_directory, node, launch = sys.argv[1:]
    location = WorkerLocation(int(number), node, Path(job_directory).absolute())
    run_worker(WorkerLaunch.model_validate_json(launch), location, Path(tls_file))
