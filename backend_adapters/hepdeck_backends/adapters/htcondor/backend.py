"""Workers in HTCondor jobs. HTCondor carries the script and the key to the node, and the log back."""

import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from pydantic import Field

from hepdeck_backends.adapters import command
from hepdeck_backends.adapters.backend import JobReport
from hepdeck_backends.adapters.batch import BatchBackend, BatchOptions, Name, mebibytes
from hepdeck_backends.adapters.htcondor import matching
from hepdeck_backends.adapters.htcondor.schedd import Schedd
from hepdeck_backends.adapters.htcondor.states import UNMATCHED
from hepdeck_backends.credentials.secret_variables import without_secrets
from hepdeck_backends.state.cluster_directory import ClusterDirectory
from hepdeck_backends.state.launch import Job
from hepdeck_model.clusters import Size
from hepdeck_model.errors import ClusterError
from hepdeck_model.site import SiteSettings
from hepdeck_model.text.sizes import parse_size

# Fermilab's condor_submit picks one of several schedds, and prints this.
_CHOSEN_SCHEDD = re.compile(r"^Attempting to submit jobs to (\w[\w.@-]*\w)", re.MULTILINE)
_DIAGNOSIS_SECONDS = 600


class HTCondorOptions(BatchOptions):
    disk: Size = Field("2GB", title="Disk per job", description="Scratch space, such as 10GB.")
    accounting_group: Name = Field(None, title="Accounting group", description="Leave empty for your default one.")
    stream_log: bool = Field(
        True, title="Show logs while jobs run", description="Unless the pool forbids streaming of output."
    )
    spool: bool = Field(False, title="Spool files", description="For a schedd that cannot read your home directory.")
    schedd: Name = Field(None, title="Schedd", description="Leave empty for the default one.")


class HTCondorBackend(BatchBackend[HTCondorOptions]):
    title = "HTCondor"
    Options = HTCondorOptions
    probe = ("condor_q", "-totals")

    def __init__(self, options: HTCondorOptions, site: SiteSettings, files: ClusterDirectory, tag: str) -> None:
        super().__init__(options, site, files, tag)
        self._streams = options.stream_log and not options.spool  # a spooled job would stream only to the schedd
        self._cores: dict[str, int] = {}
        self._diagnoses: dict[int, tuple[float, JobReport]] = {}

    @classmethod
    def unavailable(cls) -> str | None:
        return command.missing(cls.title, ("condor_submit", "condor_q", "condor_rm"))

    @property
    def job_disk(self) -> int:
        return parse_size(self.options.disk)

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
            f"stream_output = {str(self._streams).lower()}",
            f"request_cpus = {cores}",
            f"request_memory = {cores * mebibytes(options.memory)}M",
            f"request_disk = {mebibytes(options.disk)}M",
            f"allowed_job_duration = {self.walltime_seconds}",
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
        try:
            answer = await self._condor_submit(job)
        except ClusterError as error:
            if not (self._streams and "stream" in str(error).lower()):
                raise
            self._streams = False  # the pool forbids it
            answer = await self._condor_submit(job)
        if not (found := re.search(r"^(\d+\.\d+) - ", answer, re.MULTILINE)):
            raise ClusterError(f"condor_submit gave no job id: {answer.strip()}")
        chosen = _CHOSEN_SCHEDD.findall(answer)
        schedd = Schedd(chosen[-1] if chosen else self.options.schedd or "", self.tag)
        if schedd not in self._schedds:
            self._schedds.append(schedd)
            with suppress(OSError):
                self._schedds_file.write_text("".join(f"{each.name}\n" for each in self._schedds), encoding="utf-8")
        self._cores[schedd.qualified(found[1])] = len(job.workers)
        return schedd.qualified(found[1])

    async def _condor_submit(self, job: Job) -> str:
        flags = [*Schedd(self.options.schedd or "", self.tag).flags, *["-spool"] * self.options.spool]
        # A profile, or the site's own configuration, may set `getenv`.
        environment = without_secrets(keeping=("_CONDOR_", "_condor_"))
        description, directory = self._description(job), self.files.path
        return await command.run(
            "condor_submit", *flags, "-terse", text=description, cwd=directory, env=environment, with_stderr=True
        )

    @property
    def _schedds_file(self) -> Path:
        return self.files.path / "schedds.txt"

    @cached_property
    def _schedds(self) -> list[Schedd]:
        """The schedds that have taken the cluster's jobs. They are in a file too, for a clean-up by another process."""
        with suppress(FileNotFoundError):
            return [Schedd(name, self.tag) for name in self._schedds_file.read_text(encoding="utf-8").splitlines()]
        return []

    @property
    def _asked(self) -> list[Schedd]:
        return self._schedds or [Schedd(self.options.schedd or "", self.tag)]

    async def query(self, ids: Sequence[str]) -> Mapping[str, JobReport]:
        reports = {}
        for schedd in self._asked:
            found = await schedd.query(own := schedd.own(ids))
            completed = [each for each in own if each in found and found[each].exit_code is not None]
            if self.options.spool and completed:
                await schedd.fetch_output(completed)
            for job_id, report in found.items():
                is_unmatched = job_id in own and report.reason == UNMATCHED
                reports[schedd.qualified(job_id)] = await self._diagnosed(schedd, job_id) if is_unmatched else report
        return reports

    async def _diagnosed(self, schedd: Schedd, job_id: str) -> JobReport:
        """Return why a job has no match. That is costly for the collector, so one answer serves all jobs of a size."""
        cores = self._cores.get(schedd.qualified(job_id), self.workers_per_job)
        expires, report = self._diagnoses.get(cores, (0.0, JobReport("queued", UNMATCHED)))
        if time.monotonic() >= expires:
            wanted = matching.requests(cores, cores * mebibytes(self.options.memory), mebibytes(self.options.disk))
            with suppress(ClusterError):
                report = await matching.diagnose(schedd, job_id, wanted)
            self._diagnoses[cores] = (time.monotonic() + _DIAGNOSIS_SECONDS, report)
        return report

    async def cancel(self, ids: Sequence[str]) -> None:
        for schedd in self._asked:
            if own := schedd.own(ids):
                await schedd.cancel(own)
        for job_id in ids:
            self._cores.pop(job_id, None)

    async def cancel_all(self) -> None:
        for schedd in self._asked:
            if ids := list(await schedd.queue()):
                await schedd.cancel(ids)
