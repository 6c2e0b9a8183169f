"""The audit log. An entry is written in the transaction of its change, and is never removed."""

import json
import time
from collections.abc import Sequence

from hepdeck_server.facility.database import Connection
from hepdeck_server.facility.messages import MAX_AUDITED_FILES, AuditEntry, AuditPage, AuditQuery


def record(
    db: Connection,
    actor: str,
    action: str,
    subject: str,
    detail: str = "",
    *,
    job: int | None = None,
    files: Sequence[str] = (),
) -> None:
    listed = json.dumps(list(files[:MAX_AUDITED_FILES]), ensure_ascii=False)
    db.execute(
        "INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
        (time.time(), actor, action, subject, detail, job, listed, len(files)),
    )


def page(db: Connection, query: AuditQuery) -> AuditPage:
    text = "lower(actor || ' ' || action || ' ' || subject || ' ' || detail || ' ' || files)"
    found = f"FROM audit WHERE :search = '' OR instr({text}, lower(:search))"
    rows = db.execute(f"SELECT * {found} ORDER BY id DESC LIMIT :limit OFFSET :offset", dict(query))
    entries = [AuditEntry.model_validate(dict(row) | {"files": json.loads(row["files"])}) for row in rows]
    return AuditPage(entries=entries, total=db.execute(f"SELECT count(*) {found}", dict(query)).fetchone()[0])
