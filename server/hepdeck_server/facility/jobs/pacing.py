"""Holds back the jobs of warm policies, outside their hours and while they are ahead of their rate."""

import sqlite3
import time

from hepdeck_server.facility.agent_control.messages import LONG_POLL_SECONDS
from hepdeck_server.facility.database import Connection


def is_open(policy: sqlite3.Row) -> bool:
    return bool((time.localtime().tm_hour - policy["first_hour"]) % 24 < policy["hours"])


def why_held(db: Connection, job: int) -> str | None:
    if not (policy := db.execute("SELECT * FROM warm_policies WHERE job = ?", (job,)).fetchone()):
        return None
    if not is_open(policy):
        return f"It waits until {policy['first_hour']}:00 {time.strftime('%Z')}."
    return "It pauses, to keep to its bandwidth." if time.time() < policy["not_before"] else None


def note_fetched(db: Connection, job: int, size: int) -> None:
    """An agent hears of a pause's end up to one long poll late, so that much unused time counts for the next file."""
    db.execute(
        "UPDATE warm_policies SET not_before = max(not_before, ?) + 1.0 * ? / rate WHERE job = ?",
        (time.time() - LONG_POLL_SECONDS, size, job),
    )
