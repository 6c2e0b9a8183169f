"""Workers in Slurm jobs. The nodes must see the cluster's directory: they read the key there, and write their logs."""

import math
import os
import re
import shlex
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from pydantic import Field, field_validator

from hepdeck_backends.adapters import command
from hepdeck_backends.adapters.backend import JobReport
from hepdeck_backends.adapters.batch import BatchBackend, BatchOptions, Name, mebibytes
from hepdeck_backends.adapters.slurm import states
from hepdeck_backends.credentials.secret_variables import without_secrets
from hepdeck_backends.state.launch import Job
from hepdeck_model.errors import ClusterError

_CHOICES = ("partition", "account", "qos", "reservation", "constraint")
_LOGIN_TOKEN = "SLURM_JWT"


class SlurmOptions(BatchOptions):
    partition: Name = Field(None, title="Partition", description="Leave empty for the default one.")
    account: Name = Field(None, title="Account", description="The project to charge.")
    qos: Name = Field(None, title="Quality of service", description="Leave empty for the default one.")
    reservation: Name = Field(None, title="Reservation", description="Of nodes that are set aside for you.")
    constraint: str | None = Field(None, title="Node features", description="Such as ssd&avx2.")
    memory_per_cpu: bool = Field(
        False, title="Ask for memory per CPU", description="For sites that want --mem-per-cpu and refuse --mem."
    )

    @field_validator("constraint")
    @classmethod
    def _is_features(cls, text: str | None) -> str | None:
        if text and not re.fullmatch(r"[\w.,:*&|()\[\]-]+", text, re.ASCII):
            raise ValueError("use only the names of features, and & | , * ( ) [ ]")
        return text or None


class SlurmBackend(BatchBackend[SlurmOptions]):
    title = "Slurm"
    Options = SlurmOptions
    probe = ("squeue", "--me", "--noheader")

    @classmethod
    def unavailable(cls) -> str | None:
        return command.missing(cls.title, ("sbatch", "squeue", "scancel"))

    @property
    def needs_storage_keys(self) -> bool:
        return True

    def script(self, job: Job) -> str:
        options, cores, memory = self.options, len(job.workers), mebibytes(self.options.memory)
        flags = [
            *self.site.directives,  # first, since the last of two wins
            f"--job-name={self.tag}",
            f"--chdir={_quote(str(self.files.path))}",
            # Give the full path: Slurm would put the directory before a bare name, and then expand any % in it.
            f"--output={_quote(str(self.files.log(job.name)).replace('%', '%%'))}",
            "--nodes=1",
            "--ntasks=1",
            f"--cpus-per-task={cores}",
            f"--mem-per-cpu={memory}M" if options.memory_per_cpu else f"--mem={cores * memory}M",
            f"--time={math.ceil(self.walltime_seconds / 60)}",
            "--no-requeue",  # a requeued job waits two minutes, and a new one does not
            *(f"--{choice}={value}" for choice in _CHOICES if (value := getattr(options, choice))),
        ]
        header = (flag if flag.startswith("#") else f"#SBATCH {flag}" for flag in flags)
        body = job.bash(self.site, shlex.quote(str(self.files.tls_file)), '"$SLURMD_NODENAME"')
        return "\n".join(["#!/bin/bash", *header, body])

    def _environment(self) -> dict[str, str]:
        """Return the environment without SQUEUE_* and the like, which hide jobs, or SBATCH_*, which beat the script."""
        defaults = {f"SBATCH_{choice.upper()}" for choice in _CHOICES if not getattr(self.options, choice)}
        return {
            name: value
            for name, value in without_secrets().items()
            if name in defaults or not name.startswith(("SBATCH_", "SQUEUE_", "SCANCEL_", "SACCT_"))
        }

    async def _run(self, *arguments: str, text: str = "") -> str:
        login = {_LOGIN_TOKEN: token} if (token := os.environ.get(_LOGIN_TOKEN)) else {}
        return await command.run(*arguments, text=text, env=self._environment() | login)

    async def _sbatch(self, script: str) -> str:
        if not os.environ.get(_LOGIN_TOKEN):
            return await self._run("sbatch", "--parsable", text=script)
        # sbatch would store the token that it logs in with, unless the job's environment comes from a file.
        try:
            with tempfile.NamedTemporaryFile(prefix="hepdeck-", buffering=0) as file:
                file.writelines(os.fsencode(f"{name}={value}\0") for name, value in self._environment().items())
                return await self._run("sbatch", "--parsable", f"--export-file={file.name}", text=script)
        except OSError as error:
            raise ClusterError(f"Cannot write the job's environment: {error}") from None

    @property
    def _ours(self) -> tuple[str, str]:
        return f"--name={self.tag}", f"--user={os.getuid()}"

    @cached_property
    def _logs(self) -> dict[str, Path]:
        return {}

    async def submit(self, job: Job) -> str:
        answer = await self._sbatch(self.script(job))
        # A site's submit filter may print lines of its own, and a federation adds ";cluster".
        if found := re.search(r"^(\d+)(;\S+)?$", answer, re.MULTILINE):
            self._logs[found[1]] = self.files.log(job.name)
            return found[1]
        raise ClusterError(f"sbatch gave no job id: {answer.strip()}")

    async def query(self, ids: Sequence[str]) -> Mapping[str, JobReport]:
        # Query by name, since squeue fails for an id that it has forgotten. --all includes hidden partitions.
        reports = await self._list("squeue", *self._ours, "--all", "--states=all", f"--Format={states.SQUEUE_FORMAT}")
        # The queue forgets a job after some minutes, and never knows who cancelled it.
        unclear = [each for each in ids if each not in reports or (reports[each].reason or "").startswith("CANCELLED")]
        if unclear:
            with suppress(ClusterError):  # not every site runs Slurm's accounting
                fields = f"--format={states.SACCT_FORMAT}"
                past = await self._list("sacct", f"--jobs={','.join(unclear)}", "--allocations", "--parsable2", fields)
                reports |= {job_id: report for job_id, report in past.items() if report.state == "ended"}
        return {job_id: self._with_advice(job_id, report) for job_id, report in reports.items()}

    def _with_advice(self, job_id: str, report: JobReport) -> JobReport:
        """Add advice if a job failed without a log, which is the only sign that its node cannot see the directory."""
        log = self._logs.get(job_id)
        if log and (report.reason or "").startswith("FAILED") and not os.path.lexists(log):
            advice = f"It left no log. If its node cannot see {log.parent}, set HEPDECK_HOME to a shared directory."
            return replace(report, reason=f"{report.reason}. {advice}")
        return report

    async def _list(self, *arguments: str) -> dict[str, JobReport]:
        listing = await self._run(*arguments, "--noheader")
        try:
            return states.parse(listing)
        except ValueError:
            raise ClusterError(f"Cannot read the answer of {arguments[0]}: {listing[:200]}") from None

    async def cancel(self, ids: Sequence[str]) -> None:
        await self._run("scancel", "--quiet", *ids)

    async def cancel_all(self) -> None:
        await self._run("scancel", "--quiet", *self._ours)


def _quote(text: str) -> str:
    """Quote text for an #SBATCH line. No shell reads that line: sbatch splits it by its own rules."""
    if not text.isprintable() or "\\" in text:  # Slurm drops backslashes from a log's path
        raise ClusterError(f"Slurm cannot be given the directory {text!r}. Set HEPDECK_HOME to another.")
    return '"' + text.replace('"', r"\"") + '"'
