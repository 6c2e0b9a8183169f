"""Jobs and their steps, as their owners and admins see them."""

import json
import sqlite3

from hepdeck_model.facility.jobs import Job
from hepdeck_server.api.errors import ForbiddenError, NotFoundError
from hepdeck_server.facility.caches import tiers
from hepdeck_server.facility.database import Connection
from hepdeck_server.facility.jobs import pacing, pins
from hepdeck_server.facility.jobs.messages import JobList, Step, StepPage, StepQuery
from hepdeck_server.facility.messages import Caller, Paging
from hepdeck_server.facility.state import FacilityState


def row_for(db: Connection, caller: Caller, job: int) -> sqlite3.Row:
    row: sqlite3.Row | None = db.execute("SELECT * FROM jobs WHERE id = ?", (job,)).fetchone()
    if not row or not (caller.is_admin or row["owner"] == caller.name):
        raise NotFoundError("There is no such job. A draft is dropped after an hour.")
    return row


def describe(db: Connection, facility: FacilityState, caller: Caller, job: int) -> Job:
    row, refusal = row_for(db, caller, job), None
    if (row["state"], row["kind"], row["owner"]) == ("draft", "pin", caller.name):
        try:
            pins.affordable(db, caller, job, json.loads(row["request"])["group"])
        except ForbiddenError as error:
            refusal = str(error)
    return _job(db, facility, row, refusal)


def page(db: Connection, facility: FacilityState, caller: Caller, query: Paging) -> JobList:
    source = "FROM jobs WHERE started AND (:is_admin OR owner = :name)"
    values = dict(query) | {"is_admin": caller.is_admin, "name": caller.name}
    rows = db.execute(f"SELECT * {source} ORDER BY started DESC LIMIT :limit OFFSET :offset", values).fetchall()
    total = db.execute(f"SELECT count(*) {source}", values).fetchone()[0]
    return JobList(jobs=[_job(db, facility, row) for row in rows], total=total)


def steps(db: Connection, caller: Caller, job: int, query: StepQuery) -> StepPage:
    total = row_for(db, caller, job)["steps_failed" if query.failed else "steps"]
    rows = db.execute(
        """SELECT steps.*, kind, nullif(agent, '') AS agent FROM steps JOIN tiers ON tiers.id = tier
        WHERE job = :job AND (NOT :failed OR state = 'failed') ORDER BY steps.id LIMIT :limit OFFSET :offset""",
        dict(query) | {"job": job},
    )
    return StepPage(steps=[Step(**row) for row in rows], total=total)


def _job(db: Connection, facility: FacilityState, row: sqlite3.Row, refusal: str | None = None) -> Job:
    is_running = row["state"] == "running"
    begun = "SELECT 1 FROM steps WHERE job = ? AND handed_out"
    queued = is_running and not row["steps_ended"] and not db.execute(begun, (row["id"],)).fetchone()
    why = _waiting_for(db, facility, row, is_queued=queued) if is_running else None
    told = {"remarks": json.loads(row["remarks"]), "waiting_for": why, "queued": queued, "refusal": refusal}
    return Job.model_validate(dict(row) | told)


def _waiting_for(db: Connection, facility: FacilityState, job: sqlite3.Row, *, is_queued: bool) -> str | None:
    waiting = "SELECT 1 FROM steps WHERE job = {} AND tier = :tier AND steps.state = 'waiting'"
    earlier = (
        f"SELECT id FROM jobs WHERE state = 'running' AND started < :started AND EXISTS ({waiting.format('jobs.id')})"
    )
    why = None
    for tier in tiers.states(db, facility):
        values = dict(job) | {"tier": tier.id}
        if db.execute(waiting.format(":id"), values).fetchone():
            if tier.problem:
                return f"It waits for {tiers.title(tier)}. {tier.problem}"
            if is_queued and any(not pacing.why_held(db, each) for (each,) in db.execute(earlier, values).fetchall()):
                why = f"It waits for an earlier job on {tiers.title(tier)}."
    return pacing.why_held(db, job["id"]) or why
