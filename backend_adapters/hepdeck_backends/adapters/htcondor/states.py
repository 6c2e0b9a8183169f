"""Parses HTCondor's job ads into job reports."""

import json
import signal
from typing import Any

from hepdeck_backends.adapters.backend import JobReport

ATTRIBUTES = (
    "ClusterId,ProcId,JobStatus,NumJobStarts,RemoteHost,LastRemoteHost,LastRejMatchReason,VacateReason,"
    "HoldReason,HoldReasonCode,RemoveReason,ExitCode,ExitBySignal,ExitSignal"
)

_IDLE, _REMOVED, _COMPLETED, _HELD, _SUSPENDED = 1, 3, 4, 5, 7
_DURATION_EXCEEDED = (46, 47)
_SPOOLING = 16
# The codes with which HTCondor itself, and the policies of a job, a schedd and a node, hold a job for its memory.
_POLICIES = (34, 3, 26, 21)
UNMATCHED = "no match found"


def parse(listing: str) -> dict[str, JobReport]:
    """Parse the -json output of condor_q or condor_history, by job id. With no jobs they print nothing, not []."""
    return {f"{ad['ClusterId']}.{ad['ProcId']}": _report(ad) for ad in json.loads(listing.strip() or "[]")}


def _report(ad: dict[str, Any]) -> JobReport:
    status = ad["JobStatus"]
    slot = ad.get("RemoteHost") or ad.get("LastRemoteHost")
    node = slot.rpartition("@")[2] if slot else None
    if status == _IDLE:
        return JobReport("queued", _why_idle(ad), is_restarting=bool(ad.get("NumJobStarts")))
    if status == _HELD:
        code, reason = ad.get("HoldReasonCode"), ad.get("HoldReason")
        if code == _SPOOLING:
            return JobReport("queued", "its files are being spooled")
        # A job that has run out of time or memory counts as ended, so that it is removed and replaced.
        is_over = code in _DURATION_EXCEEDED or (code in _POLICIES and "memory" in (reason or "").lower())
        return JobReport("ended" if is_over else "held", reason, node, is_restarting=not is_over and bool(node))
    if status == _REMOVED:
        return JobReport("ended", f"removed {ad.get('RemoveReason', '')}".strip(), node)
    if status == _COMPLETED and ad.get("ExitBySignal"):
        return JobReport("ended", signal.strsignal(ad["ExitSignal"]), node)
    if status == _COMPLETED:
        return JobReport("ended", None, node, ad.get("ExitCode"))
    return JobReport("running", "suspended" if status == _SUSPENDED else None, node)


def _why_idle(ad: dict[str, Any]) -> str | None:
    if ad.get("NumJobStarts"):  # a pre-empted job goes back into the queue by itself
        return f"evicted, and to be started again. {ad.get('VacateReason', '')}".strip()
    return ad.get("LastRejMatchReason", "").strip() or None
