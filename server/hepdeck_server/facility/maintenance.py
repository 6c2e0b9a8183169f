"""Removes old records from the database. The audit log, pins, quotas and datasets stay for good."""

import asyncio
import logging
import sqlite3
import time

from hepdeck_server.facility.caches.history import FINE_HOURS
from hepdeck_server.facility.database import Connection, Database

_log = logging.getLogger(__name__)

_HOUR, _DAY = 3600, 86400
_LIFETIMES = {
    "jobs WHERE state = 'draft' AND created": _HOUR,
    "jobs WHERE ended": 90 * _DAY,
    "samples WHERE NOT hourly AND time": 2 * FINE_HOURS * _HOUR,
    "samples WHERE time": 400 * _DAY,
    "clusters WHERE seen": 90 * _DAY,
    "reads WHERE time": 90 * _DAY,
    "uses WHERE last_use": 400 * _DAY,
    "popularity WHERE last_use": 400 * _DAY,
}


async def remove_old_records(database: Database) -> None:
    """Remove the records that are past their lifetime every ten minutes, until cancelled."""
    while True:
        try:
            await database.write(_remove_old)
        except sqlite3.Error as error:
            _log.warning("Old records stay for now: %s", error)
        await asyncio.sleep(600)


def _remove_old(db: Connection) -> None:
    for rows, seconds in _LIFETIMES.items():
        db.execute(f"DELETE FROM {rows} < ?", (time.time() - seconds,))
