"""Calls a job class of dask-jobqueue: `python -m hepdeck_backends.adapters.jobqueue.driver`, with JSON in and out.

This is a process of its own, since importing dask-jobqueue makes Ctrl-C end the importer. It also lets the supervisor
give a job class a time limit, and an environment without the session's secrets.
"""

import asyncio
import inspect
import pkgutil
import re
import shlex
import sys
from contextlib import redirect_stdout
from typing import Any

import dask
from dask.utils import parse_bytes
from dask_jobqueue.core import Job
from dask_jobqueue.htcondor import HTCondorJob
from dask_jobqueue.lsf import LSFJob

from hepdeck_backends.adapters.jobqueue.messages import Answer, Request, SiteDefaults
from hepdeck_model.errors import ClusterError


class _Driver:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._class: Any = pkgutil.resolve_name(request.job_class)
        self._class = getattr(self._class, "job_cls", self._class)  # a cluster class stands for its job class
        if not (isinstance(self._class, type) and issubclass(self._class, Job)):
            raise ClusterError(f"{request.job_class} is not a job class of dask-jobqueue.")
        self._is_htcondor = issubclass(self._class, HTCondorJob)

    def _setting(self, name: str) -> Any:
        """Return the value of a keyword argument as the profile, or else the site's jobqueue.yaml, gives it."""
        section = self._request.arguments.get("config_name") or self._class.default_config_name()
        return self._request.arguments.get(name, dask.config.get(f"jobqueue.{section}.{name}", None))

    def _takes(self, keyword: str) -> bool:
        return any(keyword in inspect.signature(each.__init__).parameters for each in self._class.__mro__[:-1])

    def defaults(self) -> SiteDefaults:
        cores, memory = self._setting("cores"), self._setting("memory")
        return SiteDefaults(
            cores=cores,
            memory_per_core=memory and parse_bytes(memory) // (cores or 1),
            walltime=self._seconds(self._setting("walltime")),
            disk=parse_bytes(self._setting("disk") or "2GB") if self._is_htcondor else None,
            transfers_files=self._is_htcondor,
        )

    def _seconds(self, walltime: object) -> int | None:
        """Return a walltime such as 1-12:00:00 in seconds. Two fields are H:MM in LSF, and M:SS elsewhere."""
        if not (found := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)", str(walltime))):
            return None
        days, hours, minutes, seconds = (int(each or 0) for each in found.groups())
        total = ((days * 24 + hours) * 60 + minutes) * 60 + seconds
        return total * 60 if issubclass(self._class, LSFJob) and not found[2] else total

    def job(self) -> Any:
        request, script = self._request, self._request.script
        own: dict[str, Any] = {"name": request.tag, "job_name": request.tag, "processes": request.cores}
        own |= {"cores": request.cores, "memory": request.memory, "python": f"bash {shlex.quote(str(script))}"}
        given = {"queue": request.queue, "account" if self._takes("account") else "project": request.account}
        if request.walltime and not self._is_htcondor:
            hours, minutes = divmod(-(-request.walltime // 60), 60)
            given["walltime"] = f"{hours:02}:{minutes:02}" + ("" if issubclass(self._class, LSFJob) else ":00")
        for keyword, value in given.items():
            if value and not self._takes(keyword):
                raise ClusterError(f"{self._class.__name__} takes no {keyword}.")
            own |= {keyword: value} if value else {}
        if self._is_htcondor:
            own |= {"python": f"bash {script.name}", "disk": self.defaults().disk}
            own["job_extra_directives"] = self._htcondor_directives(self._setting("job_extra_directives") or {})
        elif request.directives:
            own["job_extra_directives"] = [*(self._setting("job_extra_directives") or ()), *request.directives]
        job = self._class(request.scheduler, **request.arguments | own)
        if script.name not in job.job_script():
            raise ClusterError(f"{self._class.__name__} starts a worker of its own choice, and not its `python`.")
        return job

    def _htcondor_directives(self, site: dict[str, Any]) -> dict[str, Any]:
        """Have HTCondor carry the script and the key to the node, and the log back, as no filesystem may be shared."""
        request = self._request
        pairs = (line.partition("=") for line in request.directives)
        directives = {key.strip().lower(): value for key, value in site.items()}
        directives |= {key.strip().lower(): value.strip() for key, _, value in pairs}
        inputs = filter(None, [request.script.name, request.key, directives.get("transfer_input_files")])
        return directives | {
            "should_transfer_files": "YES",
            "transfer_executable": "false",
            "transfer_input_files": ", ".join(inputs),
            "encrypt_input_files": ", ".join(filter(None, [request.key, directives.get("encrypt_input_files")])),
            "transfer_output_files": '""',
            "output": request.script.with_suffix(".log").name,
            **({"allowed_job_duration": request.walltime} if request.walltime else {}),
        }

    async def answer(self) -> Answer:
        match self._request.operation:
            case "defaults":
                return Answer(defaults=self.defaults())
            case "script":
                return Answer(text=self.job().job_script())
            case "submit":
                await (job := self.job()).start()
                return Answer(text=str(job.job_id))
            case "cancel":
                for job_id in self._request.ids:
                    (job := self.job()).job_id = job_id
                    await job.close()
                return Answer()


def main() -> None:
    request = Request.model_validate_json(sys.stdin.read())
    try:
        with redirect_stdout(sys.stderr):
            answer = asyncio.run(_Driver(request).answer())
    except Exception as error:
        sys.exit(str(error) if isinstance(error, ClusterError | RuntimeError) else f"{request.job_class}: {error!r}")
    print(answer.model_dump_json())


if __name__ == "__main__":
    main()
