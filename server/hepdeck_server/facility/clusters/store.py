"""The latest report of each cluster, and its runs. An `owner` of None means all users."""

import sqlite3
import time

from hepdeck_model.errors import ClusterError
from hepdeck_model.facility.clusters import (
    ClusterQuery,
    ClusterState,
    Receipt,
    Report,
    ReportedCluster,
    ReportedClusterPage,
    ReportedRun,
    ReportedRunPage,
    ReportedRunQuery,
    RunFigures,
    StopOrder,
)
from hepdeck_model.facility.settings import FacilitySettings
from hepdeck_server.api.errors import ForbiddenError, NotFoundError
from hepdeck_server.facility import audit, tokens
from hepdeck_server.facility.caches import reads, uses
from hepdeck_server.facility.database import Connection
from hepdeck_server.facility.messages import Caller

_OWNER_MATCHES = "coalesce(:owner, owner) = owner"


def record_report(db: Connection, caller: Caller, report: Report, settings: FacilitySettings) -> Receipt:
    if caller.tag not in (None, report.tag):
        raise ForbiddenError("This token is another cluster's.")
    values = {"owner": caller.name, "tag": report.tag, "sequence": report.sequence, "seen": time.time() - report.age}
    db.execute(
        """INSERT INTO clusters (owner, tag, sequence, seen, state, ended)
        VALUES (:owner, :tag, :sequence, :seen, :state, :ended) ON CONFLICT (owner, tag) DO UPDATE SET
        sequence = :sequence, seen = :seen, state = :state, ended = :ended, key = iif(:ended, NULL, key)
        WHERE sequence < :sequence""",
        values | {"state": report.cluster.model_dump_json(), "ended": report.cluster.ended is not None},
    )
    row = db.execute("SELECT * FROM clusters WHERE owner = :owner AND tag = :tag", values).fetchone()
    if run := report.run:
        figures = (row["id"], run.id, run.started, run.model_dump_json())
        if db.execute("INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?)", figures).rowcount:
            uses.record(db, caller.name, (use.url for use in report.uses), time.time() - report.age)
            reads.record(db, report, run, time.time() - report.age)
    key = tokens.issue_key(db, row["id"]) if report.wants_key and not (caller.tag or row["ended"]) else None
    return Receipt(seconds=settings.report_seconds, stop=_stop(row), key=key)


def page(db: Connection, owner: str | None, query: ClusterQuery, settings: FacilitySettings) -> ReportedClusterPage:
    names = "lower(owner || ' ' || (state ->> 'name') || ' ' || (state ->> 'backend'))"
    found = (
        f"FROM clusters WHERE ended <= :ended AND {_OWNER_MATCHES} AND (:search = '' OR instr({names}, lower(:search)))"
    )
    silent_before = time.time() - 3 * settings.report_seconds - 10
    values = dict(query) | {"owner": owner, "since": silent_before}
    rows = db.execute(f"SELECT * {found} ORDER BY ended, id DESC LIMIT :limit OFFSET :offset", values).fetchall()
    sums = db.execute(
        f"""SELECT total(state ->> 'cores') AS cores, total(state ->> 'queued') AS queued,
        total(iif(state ->> 'active_runs' = 0 AND state ->> 'idle_seconds' > 0, state ->> 'cores', 0)) AS idle_cores
        {found} AND NOT ended AND seen >= :since""",
        values,
    ).fetchone()
    total = db.execute(f"SELECT count(*) {found}", values).fetchone()[0]
    clusters = [_cluster(row, silent_before) for row in rows]
    return ReportedClusterPage(clusters=clusters, total=total, **{name: int(sums[name]) for name in dict(sums)})


def ask_to_stop(db: Connection, actor: str, cluster: int, reason: str) -> None:
    if not (row := db.execute("SELECT * FROM clusters WHERE id = ?", (cluster,)).fetchone()):
        raise NotFoundError("There is no such cluster.")
    if row["ended"]:
        raise ClusterError("This cluster has ended.")
    order = StopOrder(by=actor, reason=reason, time=time.time())
    db.execute("UPDATE clusters SET stop = ? WHERE id = ?", (order.model_dump_json(), cluster))
    name = ClusterState.model_validate_json(row["state"]).name
    audit.record(db, actor, "stop cluster", f"{name} of {row['owner']}", reason)


def runs(db: Connection, owner: str | None, query: ReportedRunQuery) -> ReportedRunPage:
    found = (
        f"FROM runs JOIN clusters ON clusters.id = cluster WHERE {_OWNER_MATCHES}"
        " AND coalesce(:cluster, cluster) = cluster"
    )
    values = dict(query) | {"owner": owner}
    rows = db.execute(
        f"""SELECT owner, state ->> 'name' AS name, state ->> 'cache' AS cache, figures {found}
        ORDER BY started DESC LIMIT :limit OFFSET :offset""",
        values,
    )
    listed = [
        ReportedRun(owner=run_owner, cluster=name, cache=cache, run=RunFigures.model_validate_json(figures))
        for run_owner, name, cache, figures in rows
    ]
    return ReportedRunPage(runs=listed, total=db.execute(f"SELECT count(*) {found}", values).fetchone()[0])


def _cluster(row: sqlite3.Row, silent_before: float) -> ReportedCluster:
    state = (
        "ended"
        if row["ended"]
        else "silent"
        if row["seen"] < silent_before
        else "stopping"
        if row["stop"]
        else "running"
    )
    cluster = ClusterState.model_validate_json(row["state"])
    return ReportedCluster.model_validate(dict(row) | {"state": state, "cluster": cluster, "stop": _stop(row)})


def _stop(row: sqlite3.Row) -> StopOrder | None:
    return StopOrder.model_validate_json(row["stop"]) if row["stop"] else None
