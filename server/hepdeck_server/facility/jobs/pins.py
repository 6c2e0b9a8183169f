"""Who has pinned what, and the quotas that pay for it."""

import json
import sqlite3

from hepdeck_model.facility.jobs import Pin, PinPage, PinQuery
from hepdeck_model.text.sizes import format_size, parse_size
from hepdeck_server.api.errors import ForbiddenError
from hepdeck_server.facility import audit
from hepdeck_server.facility.agent_control.messages import StepOutcome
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
    quota = affordable(db, caller, job, group)
    db.execute(
        "INSERT OR IGNORE INTO pins SELECT tier, url, ?, job, ?, ?, bytes FROM steps WHERE job = ?",
        (caller.name, quota and quota.kind, quota and quota.name, job),
    )


def affordable(db: Connection, caller: Caller, job: int, group: str | None) -> Quota | None:
    """Return the quota that would pay for a job's pins, or raise if it has too little left."""
    if quota := account_for(db, caller, group):
        held = "SELECT 1 FROM pins WHERE pins.tier = steps.tier AND pins.url = steps.url AND owner = ?"
        new = db.execute(f"SELECT total(bytes) FROM steps WHERE job = ? AND NOT EXISTS ({held})", (job, caller.name))
        if (needed := new.fetchone()[0]) > (left := max(0, quota.bytes - quota.bytes_pinned)):
            raise ForbiddenError(
                f"These files take {format_size(needed)}, and the quota of {quota.name} has {format_size(left)} left."
            )
    return quota


def page(db: Connection, caller: Caller, query: PinQuery) -> PinPage:
    """A user sees their own pins and those on their groups' quotas. An admin sees all, also those without an owner."""
    found = """FROM (
        SELECT tier, url, owner, iif(quota_kind = 'group', quota_name, NULL) AS "group", bytes FROM pins
        UNION ALL SELECT tier, url, NULL, NULL, coalesce(size, 0) FROM files WHERE pinned AND :is_admin
            AND NOT EXISTS (SELECT 1 FROM pins WHERE pins.tier = files.tier AND pins.url = files.url)
    ) JOIN tiers ON tiers.id = tier
    WHERE (:is_admin OR owner = :name OR "group" IN (SELECT value FROM json_each(:groups)))
        AND coalesce(:cache, cache) = cache AND instr(lower(url || ' ' || coalesce(owner, '')), lower(:search))"""
    values = dict(query) | {"is_admin": caller.is_admin, "name": caller.name, "groups": json.dumps(caller.groups)}
    rows = db.execute(
        f"""SELECT url, cache, kind, nullif(agent, '') AS node, owner, "group", bytes {found}
        ORDER BY cache, url, owner, tier LIMIT :limit OFFSET :offset""",
        values,
    )
    pins = [Pin(**row) for row in rows]
    return PinPage(pins=pins, total=db.execute(f"SELECT count(*) {found}", values).fetchone()[0])


def reconcile(db: Connection, tier: int, scan_began: float) -> None:
    """After a whole scan: drop the pins that the tier no longer has, and charge each other for its file's true size."""
    file = "FROM files WHERE files.tier = pins.tier AND files.url = pins.url"
    # The scan may have passed a file before a job pinned it.
    recent = """SELECT url FROM jobs CROSS JOIN steps ON steps.job = jobs.id
        WHERE kind = 'pin' AND started AND coalesce(ended, :began) >= :began AND +tier = :tier"""
    gone = db.execute(
        f"""DELETE FROM pins WHERE tier = :tier AND NOT EXISTS (SELECT 1 {file} AND pinned) AND url NOT IN ({recent})
        RETURNING url, owner""",
        {"tier": tier, "began": scan_began},
    ).fetchall()
    size = f"(SELECT max(size) {file})"
    db.execute(f"UPDATE pins SET bytes = {size} WHERE tier = ? AND {size} != bytes", (tier,))
    if gone:
        (cache,) = db.execute("SELECT cache FROM tiers WHERE id = ?", (tier,)).fetchone()
        owners = ", ".join(sorted({owner for _, owner in gone}))
        detail = f"Pins of {owners} were removed outside the app, and are no longer charged."
        audit.record(db, "scan", "drop pins", cache, detail, files=sorted({url for url, _ in gone}))


def shared_steps(db: Connection, job: sqlite3.Row) -> list[int]:
    """Return the steps of a user's unpin job whose files someone else has pinned too."""
    rows = db.execute(
        """SELECT id FROM steps WHERE job = :id AND NOT :by_admin AND EXISTS
        (SELECT 1 FROM pins WHERE pins.tier = steps.tier AND pins.url = steps.url AND owner != :owner)""",
        dict(job),
    )
    return [row[0] for row in rows]


def update_after_step(db: Connection, job: sqlite3.Row, step: sqlite3.Row, outcome: StepOutcome) -> None:
    """Remove the record of a pin when its pin step did not succeed, or when its file was unpinned or evicted."""
    values = dict(job) | {"tier": step["tier"], "url": step["url"], "listed_as": outcome.listed_as}
    pin = "DELETE FROM pins WHERE tier = :tier AND url = :url"
    if job["kind"] == "pin" and outcome.state != "done":
        db.execute(f"{pin} AND job = :id", values)
    elif job["kind"] == "pin" and outcome.listed_as not in (None, step["url"]):
        own = "tier = :tier AND url = :url AND owner = :owner"
        db.execute(f"UPDATE OR REPLACE pins SET url = :listed_as WHERE {own}", values)
    elif job["kind"] in ("unpin", "evict") and outcome.state == "done":
        db.execute(f"{pin} AND (:by_admin OR owner = :owner)", values)
