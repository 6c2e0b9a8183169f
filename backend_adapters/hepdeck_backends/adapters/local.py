"""Workers as processes on the supervisor's own machine, each a job of its own."""

import os
import shlex
import socket
from pathlib import Path

from pydantic import Field

from hepdeck_backends.adapters.processes import ProcessBackend
from hepdeck_backends.state.launch import Job
from hepdeck_model.clusters import ScalableOptions

# Several workers per core help while they wait for the network. Far more would only exhaust a shared machine.
MAX_LOCAL_WORKERS = max(8, 4 * len(os.sched_getaffinity(0)))


class LocalOptions(ScalableOptions):
    workers: int = Field(2, ge=0, le=MAX_LOCAL_WORKERS, title="Workers", description="Each uses one core.")


class LocalBackend(ProcessBackend[LocalOptions]):
    title = "Local"
    Options = LocalOptions
    is_local = True

    def script(self, job: Job) -> str:
        if self.site.setup or self.site.wrapper or self.site.python:
            return job.bash(self.site, shlex.quote(str(self.files.tls_file)), shlex.quote(socket.gethostname()))
        # Run the worker directly in the supervisor's working directory, so that all workers share one runner parent.
        (number,) = job.workers
        command = job.launch.worker_command(number, self.files.tls_file, Path(), socket.gethostname())
        return f"exec {shlex.join(command)}\n"

    async def submit(self, job: Job) -> str:
        return await self.spawn(job, ["bash", "-c", self.script(job)])
