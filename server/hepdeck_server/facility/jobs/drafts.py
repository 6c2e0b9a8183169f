"""Turns a request into a draft job. The draft fixes the job's steps, and none is added later."""

import json
import time
from collections.abc import Iterable
from typing import Any

from hepdeck_model.configuration import Configuration
from hepdeck_model.errors import CacheError, InputError
from hepdeck_model.facility.dataset_rules import url_fault
from hepdeck_model.facility.jobs import Job, JobRequest
from hepdeck_model.facility.origins import AllowedOrigin, objection
from hepdeck_model.shape import suggestion
from hepdeck_model.text import file_lists
from hepdeck_model.text.sizes import format_size
from hepdeck_model.text.urls import redact
from hepdeck_server.api.errors import ForbiddenError
from hepdeck_server.facility.caches import index, tiers
from hepdeck_server.facility.caches.addresses import address
from hepdeck_server.facility.caches.messages import TierState
from hepdeck_server.facility.database import Connection
from hepdeck_server.facility.datasets import store as datasets
from hepdeck_server.facility.jobs import pins, store
from hepdeck_server.facility.messages import Caller
from hepdeck_server.facility.state import FacilityState

MAX_STEPS = 1_000_000
_DRAFTS_PER_USER = 10
_OVERHEAD_OF_A_FILE = 8192
_INSERT = "INSERT INTO steps (job, tier, url, key, tree, bytes)"
_TIERS = "(SELECT value FROM json_each(:tiers))"
_NAMED = "(SELECT value FROM json_each(:named))"
_ROWS = "(SELECT value FROM json_each(:rows))"


def draft(db: Connection, facility: FacilityState, site: Configuration, caller: Caller, request: JobRequest) -> Job:
    if not caller.is_admin:
        if request.kind not in ("pin", "unpin"):
            raise ForbiddenError(f"Only an admin may start a job of the kind {request.kind}.")
        if not _is_plain_list(request):
            raise ForbiddenError("Only an admin may choose files other than by their URLs or a dataset.")
    if request.kind == "pin":
        pins.account_for(db, caller, request.group)
    capable = _capable_tiers(db, facility, request)
    stored = request.model_dump_json(exclude={"files", "urls", "sizes"})
    job, remarks = _new_job(db, caller, request.kind, request.cache, _summary(request), stored), _waits(capable)
    if request.kind == "warm":
        _add_warm_steps(db, job, facility, request, capable)
        remarks.append("How much has to be fetched is known only once each file has been opened.")
    elif request.kind in ("scan", "watermarks"):
        remarks += _add_tier_steps(db, job, site, request, capable)
    else:
        remarks += _add_file_steps(db, job, caller, request, capable)
    return _completed(db, facility, caller, job, remarks)


def with_text_read(request: JobRequest) -> JobRequest:
    """Return the request with URLs in place of its text."""
    if request.text is None:
        return request
    if not (urls := file_lists.parse(request.text)):
        raise InputError("The list has no files.")
    for number, url in enumerate(urls, start=1):
        if fault := url_fault(url):
            raise InputError(f"File {number} of the list {fault}")
    return request.model_copy(update={"urls": urls, "text": None})


def retry(db: Connection, facility: FacilityState, caller: Caller, failed: int) -> Job:
    """Draft a job with the steps that have failed in another."""
    row = store.row_for(db, caller, failed)
    # An admin's unpin would remove everyone's pins, and an admin's pin would charge nobody.
    if row["by_admin"] != caller.is_admin or (row["kind"] == "pin" and row["owner"] != caller.name):
        raise ForbiddenError(f"Only {row['owner']} may try this job again.")
    if not (row["ended"] and row["steps_failed"]):
        raise CacheError("Only a job that has ended with failed steps can be tried again.")
    job = _new_job(db, caller, row["kind"], row["cache"], f"the failed steps of job {failed}", row["request"])
    steps = "SELECT ?, tier, url, key, tree, bytes FROM steps WHERE job = ? AND state = 'failed' ORDER BY id"
    used = {each[0] for each in db.execute(f"{_INSERT} {steps} RETURNING tier", (job, failed))}
    return _completed(db, facility, caller, job, _waits(each for each in tiers.states(db, facility) if each.id in used))


def _new_job(db: Connection, caller: Caller, kind: str, cache: str, summary: str, request: str) -> int:
    older = "SELECT id FROM jobs WHERE state = 'draft' AND owner = ? ORDER BY id DESC LIMIT -1 OFFSET ?"
    db.execute(f"DELETE FROM jobs WHERE id IN ({older})", (caller.name, _DRAFTS_PER_USER - 1))
    (job,) = db.execute(
        "INSERT INTO jobs (kind, cache, owner, by_admin, summary, request, created) VALUES (?, ?, ?, ?, ?, ?, ?)"
        " RETURNING id",
        (kind, cache, caller.name, caller.is_admin, summary, request, time.time()),
    ).fetchone()
    return int(job)


def _waits(used: Iterable[TierState]) -> list[str]:
    return [f"It will have to wait for {tiers.title(each)}. {each.problem}" for each in used if each.problem][:5]


def _completed(db: Connection, facility: FacilityState, caller: Caller, job: int, remarks: list[str]) -> Job:
    count, size = db.execute("SELECT count(*), total(bytes) FROM steps WHERE job = ?", (job,)).fetchone()
    _check_count(count)
    db.execute(
        "UPDATE jobs SET steps = ?, bytes = ?, remarks = ? WHERE id = ?", (count, int(size), json.dumps(remarks), job)
    )
    return store.describe(db, facility, caller, job)


def _is_plain_list(request: JobRequest) -> bool:
    return request.files is None and request.search is None and request.unused_seconds is None and not request.orphans


def _check_count(steps: int) -> None:
    if steps > MAX_STEPS:
        raise InputError(f"A job has at most {MAX_STEPS:,} steps. Choose fewer files, or one tier.")


def _capable_tiers(db: Connection, facility: FacilityState, request: JobRequest) -> list[TierState]:
    known = tiers.states(db, facility)
    if not (chosen := [each for each in known if each.cache == request.cache and request.tier in (None, each.id)]):
        near = suggestion(request.cache, {each.cache for each in known} - {request.cache})
        raise InputError(f"No agent has reported such a tier of the cache {request.cache!r}.{near}")
    if not (capable := [each for each in chosen if request.kind in each.abilities]):
        raise CacheError(f"A cache of the kind {chosen[0].kind} cannot do a job of the kind {request.kind}.")
    return capable


def _named_files(db: Connection, request: JobRequest) -> list[tuple[str, str, str | None]]:
    """Return the URL, address and tree of each file that the request names."""
    if request.dataset:
        return datasets.files_of(db, request.dataset)
    return [(url, address(url), None) for url in dict.fromkeys(request.urls or ())]


def _add_file_steps(
    db: Connection, job: int, caller: Caller, request: JobRequest, capable: list[TierState]
) -> list[str]:
    named = list(dict.fromkeys(each for _, each, _ in _named_files(db, request)))
    values: dict[str, Any] = {
        "job": job,
        "tiers": json.dumps([each.id for each in capable]),
        "named": json.dumps(named),
    }
    values |= {"owner": caller.name, "is_admin": caller.is_admin, "most": MAX_STEPS + 1}
    conditions = [f"+files.tier IN {_TIERS}", *([f"files.url IN {_NAMED}"] if request.urls or request.dataset else [])]
    if request.files:
        conditions.append(f"files.id IN {_ROWS}")
        values["rows"] = json.dumps(request.files)
    if request.search:
        condition, more = index.matching(request.search)
        conditions.append(condition)
        values |= more
    if request.unused_seconds is not None:
        conditions.append("last_use <= :before")
        values["before"] = time.time() - request.unused_seconds
    if request.orphans:
        conditions.append("orphan")
    where = " AND ".join(conditions)
    has_pin = "EXISTS (SELECT 1 FROM pins WHERE pins.tier = files.tier AND pins.url = files.url)"
    wanted, others = {
        "evict": ("true" if request.pinned_too else "NOT pinned", "pinned, and left alone"),
        "verify": ("true", ""),
        # A user may not pin a file that was pinned outside the app, since they could then unpin it.
        "pin": (
            f"NOT orphan AND (:is_admin OR size AND (NOT pinned OR {has_pin}))",
            "left over, of unknown size, or pinned outside the app",
        ),
        "unpin": (":is_admin AND pinned", ""),
    }[request.kind]
    size = "coalesce(size, 0)" if request.kind in ("pin", "unpin") else "bytes_cached"
    db.execute(
        f"{_INSERT} SELECT :job, tier, url, key, NULL, {size} AS bytes FROM files WHERE {where} AND {wanted}"
        " ORDER BY bytes DESC LIMIT :most",
        values,
    )
    remarks = []
    if others and (
        left := db.execute(
            f"SELECT count(*) FROM files WHERE {where} AND NOT coalesce({wanted}, 0)", values
        ).fetchone()[0]
    ):
        remarks.append(f"{_files_are(left)} {others}.")
    if request.files:
        held = db.execute(f"SELECT count(*) FROM files WHERE id IN {_ROWS} AND +tier IN {_TIERS}", values).fetchone()[0]
        if absent := len(set(request.files)) - held:
            remarks.append(f"{_files_are(absent)} in no tier of this cache that can {request.kind}, and left out.")
    if not (named and _is_plain_list(request)):
        return remarks

    new = "(tier, url) NOT IN (SELECT tier, url FROM steps WHERE job = :job)"
    if request.kind == "unpin":
        mine = f"tier IN {_TIERS} AND url IN {_NAMED} AND (:is_admin OR owner = :owner)"
        key = "(SELECT key FROM files WHERE files.tier = pins.tier AND files.url = pins.url)"
        rows = f"SELECT :job, tier, url, {key}, NULL, max(bytes) FROM pins WHERE {mine} AND {new} GROUP BY tier, url"
        db.execute(f"{_INSERT} {rows}", values)
    elif request.kind == "pin":
        is_free = caller.is_admin and not request.group
        sizes = dict.fromkeys(named if is_free else (), 0)
        sizes |= {address(url): told for url in request.urls or () if (told := (request.sizes or {}).get(url))}
        _check_count(len(sizes) * len(capable))
        pairs = """SELECT tiers.value AS tier, urls.key AS url, urls.value AS bytes
            FROM json_each(:tiers) AS tiers, json_each(:sizes) AS urls"""
        outside = f"SELECT tier, url FROM files WHERE pinned AND NOT :is_admin AND NOT {has_pin}"
        rows = (
            f"SELECT :job, tier, url, NULL, NULL, bytes FROM ({pairs}) WHERE {new} AND (tier, url) NOT IN ({outside})"
        )
        db.execute(f"{_INSERT} {rows}", values | {"sizes": json.dumps(sizes)})
    listed = "" if request.kind == "unpin" else f" UNION SELECT url FROM files WHERE {where}"
    found = db.execute(f"SELECT count(*) FROM (SELECT DISTINCT url FROM steps WHERE job = :job{listed})", values)
    if absent := len(named) - found.fetchone()[0]:
        unpinned = f"not pinned{' by you' * (not caller.is_admin)}"
        missing = unpinned if request.kind == "unpin" else "not in the last scan of this cache"
        remarks.append(f"{_files_are(absent)} {missing}, and left out.")
    return remarks


def _add_warm_steps(
    db: Connection, job: int, facility: FacilityState, request: JobRequest, capable: list[TierState]
) -> None:
    origins = list(map(AllowedOrigin.of, facility.settings.origins))
    named = _named_files(db, request)
    for url, _, _ in named:
        if why := objection(origins, url):
            raise ForbiddenError(f"{redact(url)[:200]!r} may not be warmed: {why}.")
    # Only a cluster knows which node will read which file, so a job warms a single tier.
    if len(capable) > 1:
        raise InputError(f"The cache {request.cache!r} has {len(capable)} tiers. Choose the one to warm.")
    rows = [(job, capable[0].id, url, request.tree or tree) for url, _, tree in named]
    db.executemany(f"{_INSERT} VALUES (?, ?, ?, NULL, ?, 0)", rows)


def _add_tier_steps(
    db: Connection, job: int, site: Configuration, request: JobRequest, capable: list[TierState]
) -> list[str]:
    remarks = []
    for tier in capable:
        freed = 0
        if request.kind == "watermarks":
            declared = site.cache(request.cache) if request.cache in site.caches else None
            if getattr(declared if tier.kind == "journal" else getattr(declared, tier.kind, None), "limit", None):
                raise CacheError(
                    f"The site configuration gives {request.cache!r} a limit, which every new cluster would restore. "
                    "Change it there, or take it out to manage it here."
                )
            freed, left = _eviction(db, tier.id, *request.watermarks)
            if freed:
                remarks.append("Whole files go, the least recently used first. The figure rests on the last scan.")
            if left > request.watermarks[0]:
                remarks.append(f"Pinned files will keep {tiers.title(tier)} above the limit.")
        db.execute(f"{_INSERT} VALUES (?, ?, ?, NULL, NULL, ?)", (job, tier.id, tier.location, freed))
    return list(dict.fromkeys(remarks))


def _eviction(db: Connection, tier: int, high: int, low: int) -> tuple[int, int]:
    """Return the bytes that new watermarks would free, and those that would be left."""
    sizes = db.execute(
        "SELECT bytes_cached + ?, pinned FROM files WHERE tier = ? ORDER BY last_use", (_OVERHEAD_OF_A_FILE, tier)
    ).fetchall()
    left = used = sum(size for size, _ in sizes)
    for size, pinned in sizes if used > high else ():
        left -= size if left > low and not pinned else 0
    return used - left, left


def _files_are(count: int) -> str:
    return "1 file is" if count == 1 else f"{count:,} files are"


def _summary(request: JobRequest) -> str:
    if request.kind == "watermarks":
        return "From {} down to {}".format(*map(format_size, request.watermarks))
    urls = request.urls or []
    parts = [
        request.files and f"{len(request.files):,} ticked {'file' if len(request.files) == 1 else 'files'}",
        request.dataset and f"the dataset {request.dataset}",
        redact(urls[0])[:300] if len(urls) == 1 else urls and f"{len(urls):,} listed files",
        request.search and f"files matching {redact(request.search)}",
        request.unused_seconds is not None and f"unused for {request.unused_seconds / 86400:g} days",
        request.orphans and "left-overs",
        request.pinned_too and "pinned ones too",
        request.columns and f"columns {' '.join(request.columns)[:200]}",
        request.group and f"on the quota of {request.group}",
    ]
    return ", ".join(part for part in parts if isinstance(part, str)) or "all files"
