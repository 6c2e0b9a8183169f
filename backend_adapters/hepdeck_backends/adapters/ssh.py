"""Workers on hosts that the user can log in to. A job is one login, through the OpenSSH client."""

import shlex
import shutil
from dataclasses import replace
from functools import cached_property
from typing import Self

from pydantic import Field, field_validator, model_validator

from hepdeck_backends.adapters.backend import JobReport
from hepdeck_backends.adapters.file_option import FileOption
from hepdeck_backends.adapters.processes import ProcessBackend
from hepdeck_backends.adapters.ssh_hosts import Host, parse_hosts
from hepdeck_backends.state.launch import KEY_ON_STDIN, Job
from hepdeck_model.clusters import ScalableOptions

# These settings override the user's configuration, which still decides on host keys and authentication.
_SETTINGS = (
    "BatchMode=yes",
    "ConnectTimeout=15",
    "ServerAliveInterval=10",
    "ServerAliveCountMax=3",
    "RequestTTY=no",  # a terminal would echo the key into the log
    "RemoteCommand=none",
    "ClearAllForwardings=yes",
    "ForwardX11=no",
    "ForwardAgent=no",
    # Share a connection that the user has open, but do not offer ours for sharing: it ends with its job.
    "ControlMaster=no",
)
_SSH_FAILED = 255

REMOTE_COMMAND = """exec bash --norc -c 'IFS= read -r -d "" script && eval "$script"'"""
"""The only text that the login shell sees; sh, csh and fish read it alike. The script follows on stdin, up to a NUL."""

# Kill the job's process group when its input ends. Without a terminal it gets no SIGHUP, and neither a set-up script
# nor a starting ROOT watches its input. sshd makes each command the leader of a process group.
_END_WITH_INPUT = "exec < <(exec 2>/dev/null; cat; kill -- -$$)\n"


class SshOptions(ScalableOptions):
    hosts: str = Field(title="Hosts", description="Such as node1, me@node2:2222. They are filled in this order.")
    workers_per_host: int = Field(2, ge=1, le=1024, title="Workers per host", description="The most that a host gets.")
    ssh_config: FileOption = Field(None, title="SSH configuration file", description="Leave empty for ~/.ssh/config.")
    identity_file: FileOption = Field(
        None, title="Identity file", description="A private key. Leave empty for your agent, Kerberos or usual keys."
    )

    @field_validator("hosts")
    @classmethod
    def _are_hosts(cls, text: str) -> str:
        parse_hosts(text)
        return text

    @model_validator(mode="after")
    def _workers_fit(self) -> Self:
        hosts = len(parse_hosts(self.hosts))
        if self.workers > hosts * self.workers_per_host:
            raise ValueError(
                f"{self.workers} workers do not fit on {hosts} host{'s' if hosts > 1 else ''} with workers_per_host = "
                f"{self.workers_per_host}. Ask for at most {hosts * self.workers_per_host}, "
                "or start a cluster with more hosts or more workers per host."
            )
        return self


class SshBackend(ProcessBackend[SshOptions]):
    title = "SSH"
    Options = SshOptions
    has_fixed_hosts = True

    @classmethod
    def unavailable(cls) -> str | None:
        return None if shutil.which("ssh") else "The OpenSSH client, ssh, is not on PATH."

    @property
    def workers_per_job(self) -> int:
        return self.options.workers_per_host

    @cached_property
    def _hosts(self) -> list[Host]:
        return parse_hosts(self.options.hosts)

    def _host_of(self, job: Job) -> Host:
        return self._hosts[(job.workers[0] - 1) // self.workers_per_job]

    def _login(self, job: Job) -> list[str]:
        command = ["ssh", *(f"-o{setting}" for setting in _SETTINGS)]
        if self.options.ssh_config:
            command += ["-F", self.options.ssh_config]
        if self.options.identity_file:
            command += ["-i", self.options.identity_file, "-oIdentitiesOnly=yes"]
        return [*command, *self._host_of(job).arguments]

    def script(self, job: Job) -> str:
        body = job.bash(self.site, KEY_ON_STDIN, shlex.quote(self._host_of(job).name))
        return f"# Bash runs this through: {shlex.join(self._login(job))}\n{_END_WITH_INPUT}{body}"

    async def submit(self, job: Job) -> str:
        key = self.files.tls_file.read_text(encoding="ascii").strip()
        return await self.spawn(job, [*self._login(job), REMOTE_COMMAND], f"{self.script(job)}\0{key}\n\n".encode())

    def report(self, job: Job, exit_code: int | None) -> JobReport:
        report = replace(super().report(job, exit_code), node=self._host_of(job).name)
        if exit_code == _SSH_FAILED:  # ssh's own message is at the end of the job's log
            return replace(report, reason=f"ssh could not log in to {report.node}, or lost the connection.")
        return report
