"""Jobs and their steps, as their owners and admins see them."""

import json
import sqlite3

from hepdeck_server.api.errors import NotFoundError
from hepdeck_server.facility.caches import tiers
from hepdeck_server.facility.database import Connection
from hepdeck_server.facility.jobs.messages import Job, JobList, Step, StepPage, StepQuery
from hepdeck_server.facility.messages import Caller, Paging
from hepdeck_server.facility.state import FacilityState


def row_for(db: Connection, caller: Caller, job: int) -> sqlite3.Row:
    row: sqlite3.Row | None = db.execute("SELECT * FROM jobs WHERE id = ?", (job,)).fetchone()
    if not row or not (caller.is_admin or row["owner"] == caller.name):
        raise NotFoundError("There is no such job. A draft is dropped after an hour.")
    return row


def describe(db: Connection, facility: FacilityState, caller: Caller, job: int) -> Job:
    return _job(db, facility, row_for(db, caller, job))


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


def _job(db: Connection, facility: FacilityState, row: sqlite3.Row) -> Job:
    why = None
    for tier in tiers.states(db, facility) if row["state"] == "running" else ():
        waiting = "SELECT 1 FROM steps WHERE job = ? AND tier = ? AND state = 'waiting'"
        if tier.problem and db.execute(waiting, (row["id"], tier.id)).fetchone():
            why = f"It waits for {tiers.title(tier)}. {tier.problem}"
    return Job.model_validate(dict(row) | {"remarks": json.loads(row["remarks"]), "waiting_for": why})
