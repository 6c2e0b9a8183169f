"""Parses the output of squeue and sacct into job reports."""

import pwd
import re
from contextlib import suppress

from hepdeck_backends.adapters.backend import JobReport

SQUEUE_FORMAT = "JobID:|,State:|,NodeList:|,exit_code:|,Reason:"
"""The fields for squeue. One without a width is printed whole, followed by the text after its colon."""
SACCT_FORMAT = "JobIDRaw,State,NodeList,ExitCode"

_WAITING = {"PENDING", "CONFIGURING", "REQUEUED", "REQUEUE_FED"}
_HELD = {"REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT", "STOPPED"}
_ENDED = {
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "REVOKED",
    "TIMEOUT",
}
# Reasons for a wait that never ends. A job breaks a per-job or per-node limit by itself, while a user's or a group's
# limit clears as other jobs end.
_ENDLESS = re.compile(
    r"Partition(Down|Inactive|TimeLimit|NodeLimit|Config)|JobHeld|JobHoldMaxRequeue|.*\bheld\b"
    r"|Invalid(Account|QOS)|(Account|QOS)NotAllowed|BadConstraints|DependencyNeverSatisfied|ReservationDeleted"
    r"|MaxMemPerLimit|QOSMin|(QOS|Assoc)Max\w*Per(Job|Node)"
)
_MEANINGS = {
    "PartitionDown": "the partition is closed",
    "PartitionTimeLimit": "the walltime is above the partition's limit",
    "Priority": "other jobs come first",
    "Resources": "no node has room",
    "CANCELLED": "removed with scancel",
    "TIMEOUT": "it reached its walltime",
}


def parse(listing: str) -> dict[str, JobReport]:
    """Parse the output of squeue or sacct, by job id. Raises ValueError for a line that is in neither format."""
    reports = {}
    for line in listing.splitlines():
        job_id, state, node, exit_status, *reason = (field.strip() for field in line.split("|", 4))
        reports[job_id] = _report(state, node, exit_status, "".join(reason))
    return reports


def _report(state: str, node: str, exit_status: str, reason: str) -> JobReport:
    state, _, remover = state.partition(" by ")
    reason = "" if reason == "None" else reason
    assigned = None if node in ("", "None assigned") else node
    if state in _HELD or (state in _WAITING and _ENDLESS.match(reason)):
        return JobReport("held", _explained(reason or state))
    if state in _WAITING:
        return JobReport("queued", _explained(reason) or None)
    if state not in _ENDED:  # also COMPLETING, which does not tell yet how the job ended
        return JobReport("running", None if state == "RUNNING" else state, assigned)
    if state not in ("COMPLETED", "FAILED"):
        return JobReport("ended", f"{state} by {_user(remover)}" if remover else _explained(state), assigned)
    code, signal = _exit(exit_status)
    return JobReport("ended", f"{state} ({reason})" if reason else state, assigned, None if signal else code)


def _exit(status: str) -> tuple[int, int]:
    """Return the exit code and the signal. An older squeue prints them as one number, as wait(2) gives them."""
    code, colon, signal = status.partition(":")
    return (int(code), int(signal)) if colon else (int(code) >> 8, int(code) & 0x7F)


def _explained(word: str) -> str:
    return f"{word} ({_MEANINGS[word]})" if word in _MEANINGS else word


def _user(uid: str) -> str:
    with suppress(KeyError, ValueError):
        return pwd.getpwuid(int(uid)).pw_name
    return uid
