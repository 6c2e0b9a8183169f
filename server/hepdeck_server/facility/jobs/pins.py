"""Who has pinned what, and the quotas that pay for it."""

import sqlite3

from hepdeck_model.text.sizes import format_size, parse_size
from hepdeck_server.api.errors import ForbiddenError
from hepdeck_server.facility import audit
from hepdeck_server.facility.database import Connection
from hepdeck_server.facility.jobs.messages import Grant, Quota, Quotas
from hepdeck_server.facility.messages import Caller

_QUOTAS = """SELECT *, (SELECT coalesce(sum(bytes), 0) FROM pins WHERE quota_kind = kind AND quota_name = name)
    AS bytes_pinned FROM quotas"""


def quotas(db: Connection, caller: Caller) -> Quotas:
    own = {("user", caller.name), *(("group", group) for group in caller.groups)}
    rows = db.execute(f"{_QUOTAS} ORDER BY kind, name")
    return Quotas(quotas=[Quota(**row) for row in rows if caller.is_admin or (row["kind"], row["name"]) in own])


def grant(db: Connection, actor: str, given: Grant) -> None:
    if given.size:
        db.execute("INSERT OR REPLACE INTO quotas VALUES (?, ?, ?)", (given.kind, given.name, parse_size(given.size)))
    else:
        db.execute("DELETE FROM quotas WHERE kind = ? AND name = ?", (given.kind, given.name))
    audit.record(db, actor, "set quota", f"{given.kind} {given.name}", given.size or "none")


def account_for(db: Connection, caller: Caller, group: str | None) -> Quota | None:
    """Return the quota that pays for the caller's pins. An admin needs none."""
    if caller.is_admin and not group:
        return None
    wanted = ("group", group) if group else ("user", caller.name)
    for quota in quotas(db, caller).quotas:
        if (quota.kind, quota.name) == wanted:
            return quota
    whose = f"No group of yours named {group!r} has" if group else "You do not have"
    raise ForbiddenError(f"{whose} a quota for pins. An admin can grant one.")


def charge(db: Connection, caller: Caller, job: int, group: str | None) -> None:
    """Charge a job's pins to a quota. This is done as the job starts, so that two jobs cannot exceed it together."""
    before = account_for(db, caller, group)
    db.execute(
        "INSERT OR IGNORE INTO pins SELECT tier, url, ?, job, ?, ?, bytes FROM steps WHERE job = ?",
        (caller.name, before and before.kind, before and before.name, job),
    )
    if (
        before
        and (after := account_for(db, caller, group))
        and after.bytes_pinned > max(after.bytes, before.bytes_pinned)
    ):
        needed, left = after.bytes_pinned - before.bytes_pinned, max(0, before.bytes - before.bytes_pinned)
        raise ForbiddenError(
            f"These files take {format_size(needed)}, and the quota of {before.name} has {format_size(left)} left."
        )


def shared_steps(db: Connection, job: sqlite3.Row) -> list[int]:
    """Return the steps of a user's unpin job whose files someone else has pinned too."""
    rows = db.execute(
        """SELECT id FROM steps WHERE job = :id AND NOT :by_admin AND EXISTS
        (SELECT 1 FROM pins WHERE pins.tier = steps.tier AND pins.url = steps.url AND owner != :owner)""",
        dict(job),
    )
    return [row[0] for row in rows]


def update_after_step(db: Connection, job: sqlite3.Row, step: sqlite3.Row, state: str) -> None:
    """Remove the record of a pin when its pin step did not succeed, or when its file was unpinned or evicted."""
    values = dict(job) | {"tier": step["tier"], "url": step["url"]}
    pin = "DELETE FROM pins WHERE tier = :tier AND url = :url"
    if job["kind"] == "pin" and state != "done":
        db.execute(f"{pin} AND job = :id", values)
    elif job["kind"] in ("unpin", "evict") and state == "done":
        db.execute(f"{pin} AND (:by_admin OR owner = :owner)", values)
