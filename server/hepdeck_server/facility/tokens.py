"""The app's own tokens: for agents, and for people where there is no JupyterHub. Only their digests are stored."""

import hashlib
import json
import re
import secrets
import sqlite3
import time

from hepdeck_model.errors import InputError
from hepdeck_server.facility import audit
from hepdeck_server.facility.database import Connection
from hepdeck_server.facility.messages import Caller

PREFIX = "hepdeck_"
"""Distinguishes the app's tokens from JupyterHub's."""


def generate() -> str:
    return PREFIX + secrets.token_urlsafe(32)


def issue(db: Connection, actor: str, holder: Caller) -> str:
    """Return a new token for `holder`. It replaces any token that has the same name."""
    if not re.fullmatch(r"\w[\w.@-]{0,254}", holder.name):
        raise InputError(f"{holder.name!r} cannot be a name. Give up to 255 letters, digits, '.', '@', '_' and '-'.")
    token = generate()
    db.execute(
        "INSERT OR REPLACE INTO tokens VALUES (?, ?, ?, ?, ?)",
        (holder.name, _digest(token), holder.role, json.dumps(holder.groups), time.time()),
    )
    audit.record(db, actor, "issue token", holder.name, ", ".join([holder.role, *holder.groups]))
    return token


def revoke(db: Connection, actor: str, name: str) -> None:
    if not db.execute("DELETE FROM tokens WHERE name = ?", (name,)).rowcount:
        raise InputError(f"{name!r} has no token. `hepdeck facility token list` shows who has.")
    db.execute("UPDATE clusters SET key = NULL WHERE owner = ?", (name,))
    audit.record(db, actor, "revoke token", name)


def holder(db: Connection, token: str) -> Caller | None:
    if row := db.execute("SELECT * FROM tokens WHERE digest = ?", (_digest(token),)).fetchone():
        return _caller(row)
    row = db.execute("SELECT owner, tag FROM clusters WHERE key = ?", (_digest(token),)).fetchone()
    return Caller(name=row["owner"], role="cluster", tag=row["tag"]) if row else None


def issue_key(db: Connection, cluster: int) -> str:
    """Return a new token that is valid only for the reports of one cluster."""
    key = generate()
    db.execute("UPDATE clusters SET key = ? WHERE id = ?", (_digest(key), cluster))
    return key


def holders(db: Connection) -> list[Caller]:
    return [_caller(row) for row in db.execute("SELECT * FROM tokens ORDER BY name")]


def cookie_secret(db: Connection) -> str:
    db.execute("INSERT OR IGNORE INTO secrets VALUES ('cookie', ?)", (secrets.token_hex(32),))
    return str(db.execute("SELECT value FROM secrets WHERE name = 'cookie'").fetchone()[0])


def _caller(row: sqlite3.Row) -> Caller:
    return Caller(name=row["name"], role=row["role"], groups=json.loads(row["groups"]))


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
