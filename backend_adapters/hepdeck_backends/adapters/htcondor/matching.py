"""Finds out whether an unmatched job waits for a busy pool, or asks for what no slot has."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from hepdeck_backends.adapters import command
from hepdeck_backends.adapters.backend import JobReport
from hepdeck_backends.adapters.htcondor.schedd import Schedd

# A line of condor_q -better-analyze for a condition that no slot meets. One that joins earlier lines has brackets.
_UNMET = re.compile(r"^\[\d+\] +0 +([^\[\s].*)$", re.MULTILINE)
_FREE_RESOURCE = re.compile(r"\bRequest(Cpus|Memory|Disk)\b")


@dataclass(frozen=True)
class Request:
    description: str
    constraint: str
    """What a slot must meet when it is empty. Its present Cpus, Memory and Disk count only what is free."""


def requests(cores: int, memory_mib: int, disk_mib: int) -> list[Request]:
    return [
        Request(f"{memory_mib:,} MiB of memory (see `memory`)", f"TotalSlotMemory >= {memory_mib}"),
        Request(f"{cores} cores (see `workers_per_job`)", f"TotalSlotCpus >= {cores}"),
        Request(f"{disk_mib:,} MiB of disk (see `disk`)", f"TotalSlotDisk >= {disk_mib * 1024}"),
    ]


async def diagnose(schedd: Schedd, job_id: str, wanted: Sequence[Request]) -> JobReport:
    if not await _has_slot(*wanted):
        if not await _has_slot():
            return JobReport("queued", "no match found: the pool has no slots at present")
        unmet = [request for request in wanted if not await _has_slot(request)]
        what = " and ".join(request.description for request in unmet or wanted) + ("" if unmet else " together")
        return JobReport("held", f"no slot of the pool has {what}, not even when it is empty")
    analysis = await command.run("condor_q", *schedd.flags, "-better-analyze", job_id)
    conditions = [each.strip() for each in _UNMET.findall(analysis) if not _FREE_RESOURCE.search(each)]
    if conditions:  # these may depend on the time, or on the job's own history
        return JobReport("queued", f"no match found: no slot meets {', nor '.join(conditions[:3])}")
    return JobReport("queued", "no match found: the slots that are large enough are in use, or refuse the job")


async def _has_slot(*wanted: Request) -> bool:
    constraint = " && ".join(request.constraint for request in wanted) or "true"
    return bool((await command.run("condor_status", "-constraint", constraint, "-limit", "1", "-af", "Name")).strip())
