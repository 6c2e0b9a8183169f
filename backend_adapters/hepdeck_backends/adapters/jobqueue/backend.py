"""Workers in jobs that a job class of dask-jobqueue submits and cancels.

dask-jobqueue cannot ask about a job, so a job's state is read from its log, which the job touches while it runs.
"""

import asyncio
import re
import shlex
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from pydantic import Field

from hepdeck_backends.adapters import command
from hepdeck_backends.adapters.backend import JobBackend, JobReport
from hepdeck_backends.adapters.batch import Duration, Name, ShipEnvironment, seconds
from hepdeck_backends.adapters.jobqueue.messages import Answer, Operation, Request, SiteDefaults
from hepdeck_backends.credentials.secret_variables import without_secrets
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_backends.state.launch import Job, WorkerLaunch
from hepdeck_backends.transport.threads import blocking
from hepdeck_model.clusters import ScalableOptions, Size
from hepdeck_model.errors import ClusterError
from hepdeck_model.site import SiteSettings
from hepdeck_model.text.sizes import parse_size

_CLASSES = {
    "pbs": "PBSJob",
    "lsf": "LSFJob",
    "sge": "SGEJob",
    "moab": "MoabJob",
    "oar": "OARJob",
    "slurm": "SLURMJob",
    "htcondor": "HTCondorJob",
}
_SUBMIT_COMMANDS = ("qsub", "bsub", "msub", "oarsub", "sbatch", "condor_submit")
_DEFAULT_MEMORY = 2_000_000_000
_EXIT = "hepdeck: the job exits with"
# This allows for NFS's attribute cache, and for clocks that differ.
_SILENCE_SECONDS = 180
_QUEUED = JobReport("queued", "dask-jobqueue cannot ask the batch system why")


class JobqueueOptions(ScalableOptions):
    system: Literal["pbs", "lsf", "sge", "moab", "oar", "slurm", "htcondor"] | None = Field(
        None, title="Batch system", description="Leave empty if the profile names a job class."
    )
    workers_per_job: int | None = Field(
        None, ge=1, le=1024, title="Workers per job", description="Leave empty for the cores in jobqueue.yaml, or 1."
    )
    memory: Size | None = Field(None, title="Memory per worker", description="Leave empty for jobqueue.yaml's, or 2GB.")
    walltime: Duration | None = Field(
        None, title="Walltime", description="Such as 8h. Leave empty for jobqueue.yaml's."
    )
    queue: Name = Field(None, title="Queue", description="Leave empty for the default one.")
    account: Name = Field(None, title="Account", description="The project to charge.")
    ship_environment: ShipEnvironment = False


class JobqueueBackend(JobBackend[JobqueueOptions]):
    title = "dask-jobqueue"
    Options = JobqueueOptions
    stores_on_node_scratch = True
    needs_storage_keys = True

    def __init__(self, options: JobqueueOptions, site: SiteSettings, files: ClusterDirectory, tag: str) -> None:
        super().__init__(options, site, files, tag)
        self._defaults = SiteDefaults()
        self._logs: dict[str, str] = {}

    @classmethod
    def unavailable(cls) -> str | None:
        if not find_spec("dask_jobqueue"):
            return "It needs dask-jobqueue. Install that, or hepdeck with its extra [jobqueue]."
        if all(command.missing(cls.title, [name]) for name in _SUBMIT_COMMANDS):
            return f"None of {', '.join(_SUBMIT_COMMANDS)} is on PATH."
        return None

    @property
    def workers_per_job(self) -> int:
        return self.options.workers_per_job or self._defaults.cores or 1

    @property
    def worker_memory(self) -> int:
        given = self.options.memory
        return parse_size(given) if given else self._defaults.memory_per_core or _DEFAULT_MEMORY

    @property
    def job_disk(self) -> int | None:
        return self._defaults.disk

    @property
    def walltime_seconds(self) -> int | None:
        return seconds(self.options.walltime) if self.options.walltime else self._defaults.walltime

    @property
    def ships_environment(self) -> bool:
        return self.options.ship_environment

    async def prepare(self) -> None:
        self._defaults = (await self._call("defaults")).defaults

    def preview(self, launch: WorkerLaunch) -> str:
        blocking(self.prepare())
        return super().preview(launch)

    def script(self, job: Job) -> str:
        outer = blocking(self._call("script", job)).text
        return f"{outer}\n# {job.name}.sh:\n{self._own_script(job)}"

    def _own_script(self, job: Job) -> str:
        if self._defaults.transfers_files:
            key, start = f'"$_CONDOR_SCRATCH_DIR"/{self.files.tls_file.name}', ["exec 2>&1"]
        else:
            key, log = shlex.quote(str(self.files.tls_file)), shlex.quote(str(self.files.log(job.name)))
            start = [f"exec >>{log} 2>&1", f"while sleep 20 && kill -0 $$; do touch -c {log}; done &>/dev/null &"]
        body = job.bash(self.site, key, '"$HOSTNAME"')
        # The arguments are dask-jobqueue's, for a worker of its own.
        return "\n".join(
            ["set --", *start, 'echo "The job runs on $HOSTNAME."', f"(\n{body})", f'echo "{_EXIT} $?"', ""]
        )

    async def _call(self, operation: Operation, job: Job | None = None, ids: Sequence[str] = ()) -> Answer:
        options, system = self.options, self.options.system
        if not (job_class := self.site.job_class or (system and f"dask_jobqueue.{system}:{_CLASSES[system]}")):
            raise ClusterError(f"Give the option `system`, as one of {', '.join(_CLASSES)}, or a profile's job_class.")
        cores = len(job.workers) if job else 1
        request = Request(
            operation=operation,
            job_class=job_class,
            arguments=self.site.job_arguments,
            directives=self.site.directives,
            tag=self.tag,
            scheduler=job.launch.scheduler if job else "",
            script=self.files.path / f"{job.name if job else 'job'}.sh",
            key=self.files.tls_file.name,
            cores=cores,
            memory=cores * self.worker_memory,
            walltime=seconds(options.walltime) if options.walltime else None,
            queue=options.queue,
            account=options.account,
            ids=list(ids),
        )
        answer = await command.run(
            *(sys.executable, "-P", "-m", "hepdeck_backends.adapters.jobqueue.driver"),
            text=request.model_dump_json(),
            cwd=self.files.path if self.files.path.is_dir() else None,
            env=without_secrets(keeping=("_CONDOR_", "_condor_")),
            timeout_seconds=60 + len(ids),
        )
        return Answer.model_validate_json(answer.splitlines()[-1])

    @property
    def _ids_file(self) -> Path:
        """The ids of the jobs that may be alive, for a clean-up by another process."""
        return self.files.path / "jobs.txt"

    def _store_ids(self) -> None:
        with suppress(OSError):
            self._ids_file.write_text("\n".join(self._logs), encoding="utf-8")

    async def submit(self, job: Job) -> str:
        try:
            (self.files.path / f"{job.name}.sh").write_text(self._own_script(job), encoding="utf-8")
        except OSError as error:
            raise ClusterError(f"Cannot write the job's script: {error}") from None
        job_id = (await self._call("submit", job)).text
        self._logs[job_id] = job.name
        self._store_ids()
        return job_id

    async def query(self, ids: Sequence[str]) -> Mapping[str, JobReport]:
        return await asyncio.to_thread(lambda: {job_id: self._report(self._logs[job_id]) for job_id in ids})

    def _report(self, name: str) -> JobReport:
        try:
            status = self.files.log(name).stat()
        except FileNotFoundError:
            return _QUEUED
        except OSError as error:
            raise ClusterError(f"Cannot read a job's log: {error}") from None
        if found := re.search(rf"{_EXIT} (\d+)", self.files.log_tail(name, 3)):
            return JobReport("ended", exit_code=int(found[1]))
        if not self._defaults.transfers_files and time.time() - status.st_mtime > _SILENCE_SECONDS:
            return JobReport("ended", "it has stopped touching its log")
        return JobReport("running") if status.st_size else _QUEUED

    async def cancel(self, ids: Sequence[str]) -> None:
        await self._call("cancel", ids=ids)
        for job_id in ids:
            self._logs.pop(job_id, None)
        self._store_ids()

    async def cancel_all(self) -> None:
        ids = list(self._logs)
        with suppress(FileNotFoundError):
            ids = ids or self._ids_file.read_text(encoding="utf-8").split()
        if ids:
            await self.cancel(ids)
