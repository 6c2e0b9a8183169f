"""Starts, advances and cancels jobs. All of a job's state is in the database, so it resumes after a restart."""

import json
import sqlite3
import time

from hepdeck_model.errors import CacheError
from hepdeck_model.facility.jobs import JobRequest
from hepdeck_model.text.sizes import format_size
from hepdeck_model.text.urls import redact
from hepdeck_server.api.errors import ForbiddenError
from hepdeck_server.facility import audit
from hepdeck_server.facility.agent_control.messages import AssignedStep, StepBatch, StepOutcome, StepOutcomes
from hepdeck_server.facility.database import Connection
from hepdeck_server.facility.jobs import pacing, pins, store
from hepdeck_server.facility.messages import Caller

_BATCH_SIZES = {"warm": 1, "verify": 10}
_IS_BACKGROUND = "EXISTS (SELECT 1 FROM warm_policies WHERE job = jobs.id)"
_WAITING = "FROM steps WHERE job = ? AND tier = ? AND state = 'waiting'"


def start(db: Connection, caller: Caller, job: int) -> list[str]:
    """Start a draft, and return the agents that now have work."""
    row = store.row_for(db, caller, job)
    if (row["owner"], row["by_admin"]) != (caller.name, caller.is_admin):
        raise ForbiddenError("Only whoever drafted a job may start it.")
    if row["state"] != "draft":
        raise CacheError(f"This job is no draft: it is {row['state']}.")
    if row["kind"] == "pin":
        pins.charge(db, caller, job, json.loads(row["request"])["group"])
    # Count the steps again: a tier may have been forgotten since the draft, and its steps with it.
    counted = "steps = (SELECT count(*) FROM steps WHERE job = jobs.id)"
    db.execute(f"UPDATE jobs SET state = 'running', started = ?, {counted} WHERE id = ?", (time.time(), job))
    _audit(db, caller.name, row["kind"], row, f"{row['summary']}; {_steps(row)}, {format_size(row['bytes'])}")
    shared = pins.shared_steps(db, row) if row["kind"] == "unpin" else []
    _end_steps(db, row, [StepOutcome(step=step, state="done", note="Others still pin it.") for step in shared])
    agents = db.execute("SELECT DISTINCT agent FROM tiers WHERE id IN (SELECT tier FROM steps WHERE job = ?)", (job,))
    return [each[0] for each in agents]


def cancel(db: Connection, caller: Caller, job: int) -> None:
    row = store.row_for(db, caller, job)
    if row["state"] not in ("draft", "running"):
        raise CacheError(f"This job has ended: it is {row['state']}.")
    db.execute("UPDATE jobs SET state = 'cancelled', ended = ? WHERE id = ?", (time.time(), job))
    # Steps that were handed out may be under way. They end when their agent reports, and stay charged until then.
    not_begun = "job = :id AND state = 'waiting' AND NOT handed_out"
    db.execute(
        f"DELETE FROM pins WHERE job = :id AND (tier, url) IN (SELECT tier, url FROM steps WHERE {not_begun})",
        dict(row),
    )
    db.execute(f"UPDATE steps SET state = 'skipped', note = 'The job was cancelled.' WHERE {not_begun}", dict(row))
    if row["state"] == "running":
        _audit(db, caller.name, "cancel job", row, f"after {row['steps_ended']:,} of {_steps(row)}")


def job_waiting_for(db: Connection, tier: int) -> sqlite3.Row | None:
    """Return the earliest job with steps for `tier`, unless that is unreachable. Keeping warm comes last."""
    if db.execute("SELECT 1 FROM tiers WHERE id = ? AND problem NOT NULL", (tier,)).fetchone():
        return None
    running = db.execute(f"SELECT * FROM jobs WHERE state = 'running' ORDER BY {_IS_BACKGROUND}, started").fetchall()
    waiting = (job for job in running if db.execute(f"SELECT 1 {_WAITING}", (job["id"], tier)).fetchone())
    return next((job for job in waiting if not pacing.why_held(db, job["id"])), None)


def hand_out(db: Connection, tier: int) -> StepBatch | None:
    if not (job := job_waiting_for(db, tier)):
        return None
    limit = _BATCH_SIZES.get(job["kind"], 100)
    steps = db.execute(f"SELECT *, id AS step {_WAITING} ORDER BY id LIMIT ?", (job["id"], tier, limit)).fetchall()
    db.executemany("UPDATE steps SET handed_out = 1 WHERE id = ?", [(step["id"],) for step in steps])
    request = JobRequest.model_construct(**json.loads(job["request"]))
    return StepBatch(
        job=job["id"],
        kind=job["kind"],
        orders=[AssignedStep(**step) for step in steps],
        pinned_too=request.pinned_too,
        columns=request.columns or [],
        watermarks=request.watermarks if request.limit else None,
    )


def record_outcomes(db: Connection, tier: int, reported: StepOutcomes) -> bool:
    """Store the outcomes of a tier's steps, and return whether their job is still running."""
    if not (job := db.execute("SELECT * FROM jobs WHERE id = ? AND started", (reported.job,)).fetchone()):
        return False
    own = "SELECT 1 FROM steps WHERE id = ? AND tier = ?"
    return _end_steps(db, job, [each for each in reported.outcomes if db.execute(own, (each.step, tier)).fetchone()])


def _end_steps(db: Connection, job: sqlite3.Row, outcomes: list[StepOutcome]) -> bool:
    for outcome in outcomes:
        values = dict(outcome) | {"job": job["id"]}
        step = db.execute(
            "UPDATE steps SET state = :state, note = :note, bytes = coalesce(nullif(:bytes, 0), bytes)"
            " WHERE id = :step AND job = :job AND state = 'waiting' RETURNING tier, url",
            values,
        ).fetchone()
        if step:
            pins.update_after_step(db, job, step, outcome)
            pacing.note_fetched(db, job["id"], outcome.bytes)
            db.execute(
                """UPDATE jobs SET steps_ended = steps_ended + 1, steps_failed = steps_failed + (:state = 'failed'),
                bytes_done = min(bytes_done + :bytes, 1 << 62) WHERE id = :job""",
                values,
            )
    ended = db.execute(
        """UPDATE jobs SET state = iif(steps_failed, 'failed', 'done'), ended = ?
        WHERE id = ? AND state = 'running' AND steps_ended >= steps RETURNING *""",
        (time.time(), job["id"]),
    ).fetchone()
    if ended:
        detail = f"{ended['steps_failed']:,} of {_steps(ended)} failed; {format_size(ended['bytes_done'])}"
        _audit(db, job["owner"], f"{job['kind']} {ended['state']}", job, detail)
    return not ended and job["state"] == "running"


def _audit(db: Connection, actor: str, action: str, job: sqlite3.Row, detail: str) -> None:
    """The entry lists the files whose steps are done by now."""
    done = "SELECT DISTINCT url FROM steps WHERE job = ? AND state = 'done'"
    files = [] if job["kind"] in ("scan", "watermarks") else [redact(url) for (url,) in db.execute(done, (job["id"],))]
    audit.record(db, actor, action, job["cache"], f"Job {job['id']}: {detail}", job=job["id"], files=files)


def _steps(job: sqlite3.Row) -> str:
    return f"{job['steps']:,} step{'s' * (job['steps'] != 1)}"
