"""The tiers that agents have reported."""

import json
import sqlite3
import time

from hepdeck_model.contents import TierUsage
from hepdeck_model.errors import CacheError
from hepdeck_server.api.errors import NotFoundError
from hepdeck_server.facility import audit
from hepdeck_server.facility.agent_control.messages import TierReceipt, TierReport
from hepdeck_server.facility.base_handler import parse_id
from hepdeck_server.facility.caches import history
from hepdeck_server.facility.caches.messages import TierState
from hepdeck_server.facility.database import Connection
from hepdeck_server.facility.state import FacilityState


def record_report(db: Connection, agent: str, report: TierReport) -> TierReceipt:
    row = db.execute(
        """INSERT INTO tiers (cache, kind, agent, location, abilities, problem, remark)
        VALUES (:cache, :kind, :agent, :location, :abilities, :problem, :remark)
        ON CONFLICT DO UPDATE SET location = :location, abilities = :abilities, problem = :problem, remark = :remark
        RETURNING id, indexed, usage, last_seen""",
        dict(report) | {"agent": agent, "abilities": json.dumps(report.abilities)},
    ).fetchone()
    if not report.problem:
        usage = report.usage and report.usage.model_dump_json()
        db.execute("UPDATE tiers SET usage = ?, last_seen = ? WHERE id = ?", (usage, time.time(), row["id"]))
        if report.usage:
            history.add(db, row["id"], _usage(row), report.usage, row["last_seen"])
    return TierReceipt(id=row["id"], indexed=row["indexed"])


def agent_tier_id(db: Connection, agent: str, tier: str) -> int:
    if not db.execute("SELECT 1 FROM tiers WHERE id = ? AND agent = ?", (parse_id(tier, "tier"), agent)).fetchone():
        raise NotFoundError("This agent has reported no such tier.")
    return int(tier)


def states(db: Connection, facility: FacilityState) -> list[TierState]:
    silent = "Its agent is silent."
    return [
        TierState.model_validate(
            dict(row)
            | {
                "agent": row["agent"] or None,
                "problem": silent if facility.agents.is_silent(row["agent"]) else row["problem"],
                "usage": _usage(row),
                "abilities": json.loads(row["abilities"]),
            }
        )
        for row in db.execute("SELECT * FROM tiers ORDER BY cache, kind, agent")
    ]


def forget(db: Connection, actor: str, tier: TierState) -> None:
    if not tier.problem:
        raise CacheError("This tier can be reached, so it would come back at once.")
    waiting = (
        "SELECT job FROM steps JOIN jobs ON jobs.id = job WHERE jobs.state = 'running' AND steps.state = 'waiting'"
    )
    if job := db.execute(f"{waiting} AND tier = ?", (tier.id,)).fetchone():
        raise CacheError(f"Job {job[0]} waits for this tier. Cancel it first.")
    db.execute("DELETE FROM tiers WHERE id = ?", (tier.id,))
    audit.record(db, actor, "forget tier", tier.cache, title(tier))


def title(tier: TierState) -> str:
    return f"the {tier.kind} on {tier.agent}" if tier.agent else f"the {tier.kind} at {tier.location}"


def _usage(row: sqlite3.Row) -> TierUsage | None:
    return TierUsage.model_validate_json(row["usage"]) if row["usage"] else None
