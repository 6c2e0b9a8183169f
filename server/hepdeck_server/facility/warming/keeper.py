"""Starts the jobs that keep datasets warm. The columns to fetch are those that readers have left in the cache."""

import asyncio
import json
import logging
import sqlite3
import time

from hepdeck_model import configuration
from hepdeck_model.configuration import Configuration
from hepdeck_model.errors import Error
from hepdeck_model.facility.jobs import JobRequest
from hepdeck_server.facility.database import Connection
from hepdeck_server.facility.jobs import drafts, lifecycle, pacing
from hepdeck_server.facility.messages import Caller
from hepdeck_server.facility.state import FacilityState

_log = logging.getLogger(__name__)

# A cache that is too small evicts what was just fetched, so rounds are some scans apart.
_SCANS_PER_ROUND = 5
_LEAST_SHARE = 0.5
_IDLE = """SELECT warm_policies.*, name, cache, agent, changed FROM warm_policies
    JOIN datasets ON datasets.id = dataset JOIN tiers ON tiers.id = tier
    WHERE tiers.problem IS NULL AND NOT EXISTS (SELECT 1 FROM jobs WHERE jobs.id = job AND state = 'running')"""


async def keep_datasets_warm(facility: FacilityState) -> None:
    """Look after every policy in rounds, until cancelled."""
    while True:
        await asyncio.sleep(_SCANS_PER_ROUND * facility.settings.scan_seconds)
        try:
            for policy in await facility.database.read(lambda db: db.execute(_IDLE).fetchall()):
                await _look_after(facility, policy)
        except sqlite3.Error as error:
            _log.warning("No dataset is kept warm in this round: %s", error)


async def _look_after(facility: FacilityState, policy: sqlite3.Row) -> None:
    database, problem = facility.database, None
    try:
        # Also outside the hours, since what is read by day may be evicted by night.
        files = await database.read(_latest_files, policy)
        if (mark := " ".join(sorted(file["mark"] for file in files))) != policy["learned_from"]:
            read = set[str]()
            for url, tree, _ in files:
                mapped = await facility.agents.request_column_map(policy["agent"], policy["tier"], url, tree)
                read |= {each.name for each in mapped.map.columns if each.bytes and each.share >= _LEAST_SHARE}
            await database.write(_learn, policy["dataset"], mark, read)
    except Error as error:
        problem = f"The cached columns cannot be found. {error}"
    try:
        site = await asyncio.to_thread(configuration.load)
        for agent in await database.write(_start_job, facility, site, policy["dataset"]):
            facility.agents.wake(agent)
    except Error as error:
        problem = str(error)
    noted = "UPDATE warm_policies SET problem = ? WHERE dataset = ?"
    await database.write(lambda db: db.execute(noted, (problem, policy["dataset"])).rowcount)


def _latest_files(db: Connection, policy: sqlite3.Row) -> list[sqlite3.Row]:
    return db.execute(
        """SELECT dataset_files.url, tree, files.id || ' ' || bytes_cached AS mark
        FROM dataset_files CROSS JOIN files ON files.url = address AND tier = :tier
        WHERE dataset = :dataset AND bytes_cached ORDER BY last_use DESC LIMIT 3""",
        dict(policy),
    ).fetchall()


def _learn(db: Connection, dataset: int, mark: str, read: set[str]) -> None:
    """A new column makes all files due."""
    if row := db.execute("SELECT columns FROM warm_policies WHERE dataset = ?", (dataset,)).fetchone():
        known = set(json.loads(row["columns"]))
        db.execute(
            "UPDATE warm_policies SET columns = ?, learned_from = ?, checked = iif(?, checked, 0) WHERE dataset = ?",
            (json.dumps(sorted(known | read)), mark, read <= known, dataset),
        )


def _start_job(db: Connection, facility: FacilityState, site: Configuration, dataset: int) -> list[str]:
    """Warm all files if they are due for a check, or else those that are gone. Return the agents that have work."""
    policy = db.execute(f"{_IDLE} AND dataset = ?", (dataset,)).fetchone()
    if not (policy and pacing.is_open(policy) and (columns := json.loads(policy["columns"]))):
        return []
    now = time.time()
    is_due = policy["checked"] < max(policy["changed"], now - 3600 * policy["check_hours"])
    # A file that has failed waits for the next check.
    gone = """SELECT url FROM dataset_files WHERE dataset = :dataset
        AND NOT EXISTS (SELECT 1 FROM files WHERE files.url = address AND tier = :tier AND bytes_cached)
        EXCEPT SELECT url FROM jobs CROSS JOIN steps ON steps.job = jobs.id
        WHERE kind = 'warm' AND jobs.state = 'failed' AND started >= :checked AND steps.state = 'failed'"""
    if not (is_due or db.execute(gone, dict(policy)).fetchone()):
        return []
    caller = Caller(name=policy["owner"], role="admin")
    request = JobRequest.checked(
        {
            "kind": "warm",
            "cache": policy["cache"],
            "tier": policy["tier"],
            "dataset": policy["name"],
            "columns": columns,
        }
    )
    job = drafts.draft(db, facility, site, caller, request).id
    if not is_due:
        db.execute(f"DELETE FROM steps WHERE job = :new AND url NOT IN ({gone})", dict(policy) | {"new": job})
    db.execute(
        "UPDATE jobs SET summary = ?, steps = (SELECT count(*) FROM steps WHERE job = jobs.id) WHERE id = ?",
        (f"to keep {policy['name']} warm: {'all files' if is_due else 'the files that are gone'}", job),
    )
    db.execute(
        """UPDATE warm_policies SET job = :job, not_before = max(not_before, :now),
        checked = iif(:is_due, :now, checked) WHERE dataset = :dataset""",
        {"job": job, "now": now, "is_due": is_due, "dataset": dataset},
    )
    return lifecycle.start(db, caller, job)
