"""Workers in HTCondor jobs. HTCondor carries the script and the key to the node, and the log back."""

import re
from collections.abc import Mapping, Sequence

from pydantic import Field

from hepdeck_backends.adapters import command, htcondor_states
from hepdeck_backends.adapters.backend import JobReport
from hepdeck_backends.adapters.batch import BatchBackend, BatchOptions, Name, mebibytes
from hepdeck_backends.credentials.secret_variables import without_secrets
from hepdeck_backends.state.launch import Job
from hepdeck_model.clusters import Size
from hepdeck_model.errors import ClusterError

# A job that has just left the queue is among the newest in the history, which at a large site takes minutes to read.
_HISTORY_DEPTH = 10_000


class HTCondorOptions(BatchOptions):
    disk: Size = Field("2GB", title="Disk per job", description="Scratch space, such as 10GB.")
    accounting_group: Name = Field(None, title="Accounting group", description="Leave empty for your default one.")
    stream_log: bool = Field(
        True, title="Show logs while jobs run", description="Turn off where the pool forbids streaming of output."
    )


class HTCondorBackend(BatchBackend[HTCondorOptions]):
    title = "HTCondor"
    Options = HTCondorOptions
    probe = ("condor_q", "-totals")

    @classmethod
    def unavailable(cls) -> str | None:
        return command.missing(cls.title, ("condor_submit", "condor_q", "condor_rm"))

    @property
    def needs_storage_keys(self) -> bool:
        return any(re.match(r"\s*getenv\s*=\s*(?!false)\S", line, re.IGNORECASE) for line in self.site.directives)

    def script(self, job: Job) -> str:
        return f"# For condor_submit:\n{self._description(job)}\n# {job.name}.sh:\n{self._executable(job)}"

    def _description(self, job: Job) -> str:
        """Return the submit description. It has no path or free text, since $(...) expands even inside quotes."""
        options, cores = self.options, len(job.workers)
        lines = [
            *self.site.directives,  # first, since the last of two wins
            f"batch_name = {self.tag}",
            f"executable = {job.name}.sh",
            "arguments = $$(Machine)",
            "should_transfer_files = YES",
            f"transfer_input_files = {self.files.tls_file.name}, $(transfer_input_files)",
            f"encrypt_input_files = {self.files.tls_file.name}, $(encrypt_input_files)",
            'transfer_output_files = ""',
            f"output = {self.files.log(job.name).name}",
            f"stream_output = {str(options.stream_log).lower()}",
            f"request_cpus = {cores}",
            f"request_memory = {cores * mebibytes(options.memory)}M",
            f"request_disk = {mebibytes(options.disk)}M",
            f"allowed_job_duration = {options.walltime_seconds}",
            *([f"accounting_group = {options.accounting_group}"] if options.accounting_group else []),
            "queue",
        ]
        return "\n".join(lines) + "\n"

    def _executable(self, job: Job) -> str:
        body = job.bash(self.site, f'"$_CONDOR_SCRATCH_DIR"/{self.files.tls_file.name}', '"$1"')
        # Shift the argument away, or a sourced set-up script would take it for its own.
        first, _, rest = body.partition("\n")
        return f"#!/bin/bash\nexec 2>&1\n{first}\nshift\n{rest}"

    async def submit(self, job: Job) -> str:
        executable = self.files.path / f"{job.name}.sh"
        try:
            executable.touch(mode=0o700)
            executable.write_text(self._executable(job), encoding="utf-8")
        except OSError as error:
            raise ClusterError(f"Cannot write the job's script: {error}") from None
        # A profile, or the site's own configuration, may set `getenv`.
        environment = without_secrets(keeping=("_CONDOR_", "_condor_"))
        description = self._description(job)
        answer = await command.run("condor_submit", "-terse", text=description, cwd=self.files.path, env=environment)
        if found := re.search(r"^(\d+\.\d+) - ", answer, re.MULTILINE):
            return found[1]
        raise ClusterError(f"condor_submit gave no job id: {answer.strip()}")

    async def query(self, ids: Sequence[str]) -> Mapping[str, JobReport]:
        reports = await self._queue()
        if gone := [job_id for job_id in ids if job_id not in reports]:
            wanted = f"member(ClusterId, {{{', '.join(job_id.partition('.')[0] for job_id in gone)}}})"
            limits = ("-match", str(len(gone)), "-scanlimit", str(_HISTORY_DEPTH))
            try:
                reports |= await _list("condor_history", "-constraint", f"{self._tagged} && {wanted}", *limits)
            except ClusterError as error:
                reports |= dict.fromkeys(gone, JobReport("ended", f"it left the queue, and has no history. {error}"))
        return {job_id: reports[job_id] for job_id in ids if job_id in reports}

    @property
    def _tagged(self) -> str:
        return f'JobBatchName == "{self.tag}"'

    async def _queue(self) -> dict[str, JobReport]:
        """List the cluster's jobs. condor_q picks the owner as the schedd knows us, which may not be our login name."""
        return await _list("condor_q", "-constraint", self._tagged)

    async def cancel(self, ids: Sequence[str]) -> None:
        try:
            await command.run("condor_rm", *ids)
        except ClusterError:  # condor_rm also fails for jobs that have ended
            queue = await self._queue()
            if any(queue[job_id].state != "ended" for job_id in ids if job_id in queue):
                raise

    async def cancel_all(self) -> None:
        if ids := list(await self._queue()):
            await self.cancel(ids)


async def _list(*arguments: str) -> dict[str, JobReport]:
    listing = await command.run(*arguments, "-json", "-attributes", htcondor_states.ATTRIBUTES)
    try:
        return htcondor_states.parse(listing)
    except (ValueError, KeyError):
        raise ClusterError(f"Cannot read the answer of {arguments[0]}: {listing[:200]}") from None
