"""The audit log. An entry is written in the transaction of its change, and is never removed."""

import time

from hepdeck_server.facility.database import Connection
from hepdeck_server.facility.messages import AuditEntry, AuditPage, AuditQuery


def record(db: Connection, actor: str, action: str, subject: str, detail: str = "") -> None:
    db.execute(
        "INSERT INTO audit (time, actor, action, subject, detail) VALUES (?, ?, ?, ?, ?)",
        (time.time(), actor, action, subject, detail),
    )


def page(db: Connection, query: AuditQuery) -> AuditPage:
    found = "FROM audit WHERE instr(lower(actor || ' ' || action || ' ' || subject || ' ' || detail), lower(:search))"
    rows = db.execute(f"SELECT * {found} ORDER BY id DESC LIMIT :limit OFFSET :offset", dict(query))
    entries = [AuditEntry(**row) for row in rows]
    return AuditPage(entries=entries, total=db.execute(f"SELECT count(*) {found}", dict(query)).fetchone()[0])
