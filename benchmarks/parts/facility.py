"""`./run bench --only facility`: how soon the app answers, with very many files and clusters."""

import itertools
import random
import statistics
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.figures import verdict
from hepdeck_server.facility.agent_control.messages import MAX_CHANGES
from hepdeck_server.facility.messages import Caller
from hepdeck_testbed.services.facility_app import FacilityApp

_CLUSTERS, _REPORT_SECONDS, _REQUESTS = 200, 10, 200
_SAMPLES = ("TTToSemiLeptonic", "TTTo2L2Nu", "WJetsToLNu", "DYJetsToLL", "SingleMuon", "QCD_HT", "ZZTo4L", "ST_tW")
_SORTS = ("last_use", "url", "size", "bytes_cached", "hits")


def measure_facility(files: int = 1_000_000) -> Iterator[str]:
    chance = random.Random(0)
    with tempfile.TemporaryDirectory(prefix="hepdeck-bench-") as directory:
        app = FacilityApp(Path(directory), 'agent_caches = ["ssd"]\n[caches.ssd]\ndirectory = "/ssd"')
        app.issue(*(Caller(name=f"user{number}", role="user") for number in range(_CLUSTERS)))
        with app, ThreadPoolExecutor(1) as background:
            began = time.perf_counter()
            names = _index(app, files, chance)
            yield f"{files:,} files, reported by two agents in {time.perf_counter() - began:.0f} s."
            reporting = background.submit(_keep_reporting, app, names, ended := threading.Event())
            try:
                time.sleep(_REPORT_SECONDS)
                clusters = app.call("admin", "GET", "/api/clusters")["total"]
                yield f"{clusters} clusters each report every {_REPORT_SECONDS} s. 95th percentiles, in ms:"
                yield from _ask(app, names, chance)
            finally:
                ended.set()
            reporting.result()


def _index(app: FacilityApp, files: int, chance: random.Random) -> list[str]:
    """Fill the app's index, and return some of its URLs."""
    tier = {"cache": "ssd", "kind": "journal", "location": "/ssd", "abilities": []}
    agents = [(name, app.call(name, "POST", "/api/agent/tiers", json=tier)["id"]) for name in ("node1", "node2")]
    some = []
    for folder, (agent, number) in zip(range(files // MAX_CHANGES), itertools.cycle(agents)):
        place = f"root://origin.example:1094//store/mc/Run{folder % 9}/{chance.choice(_SAMPLES)}/NANOAODSIM/v{folder}"
        batch = [
            {"url": f"{place}/{(key := uuid.UUID(int=chance.getrandbits(128)))}.root", "key": key.hex}
            | {"kind": "journal", "size": chance.randrange(10**9), "bytes_cached": chance.randrange(10**8)}
            | {"hits": chance.randrange(100), "last_use": 1.8e9 - chance.randrange(10**7)}
            for _ in range(MAX_CHANGES)
        ]
        app.call(agent, "POST", f"/api/agent/tiers/{number}/files", json={"files": batch})
        some.append(str(batch[0]["url"]))
    return some


def _keep_reporting(app: FacilityApp, urls: list[str], ended: threading.Event) -> None:
    """Every tenth report tells of a run over 100 files."""
    state = {"name": "slurm", "backend": "slurm", "host": "login", "cache": "ssd", "started": 1, "cores": 50}
    counts = {"bytes_from_cache": 1, "bytes_from_origin": 1}
    run = {"kind": "analysis", "state": "done", "started": 1, "seconds": 1, "entries": 1, "files": 100, **counts}
    began = time.monotonic()
    for count in itertools.count():
        report: dict[str, Any] = {"tag": "tag", "sequence": count, "cluster": state}
        if count % 10 == 0:
            uses = [{"url": url, "cache": "ssd", **counts} for url in urls[count % 900 :][:100]]
            report |= {"run": run | {"id": str(count)}, "uses": uses}
        app.call(f"user{count % _CLUSTERS}", "POST", "/api/reports", json=report)
        if ended.wait(began + (count + 1) * _REPORT_SECONDS / _CLUSTERS - time.monotonic()):
            return


def _ask(app: FacilityApp, urls: list[str], chance: random.Random) -> Iterator[str]:
    def page() -> dict[str, object]:
        return {
            "sort": chance.choice(_SORTS),
            "descending": chance.random() < 0.5,
            "offset": 100 * chance.randrange(20),
        }

    def part(start: int, stop: int) -> str:
        return "/".join(chance.choice(urls).split("/")[start:stop])

    questions: dict[str, Callable[[], tuple[str, dict[str, object]]]] = {
        "list of files, in any order": lambda: ("files", page()),
        "search for a sample": lambda: ("files", page() | {"search": part(7, 8)}),
        "search for a directory": lambda: ("files", {"search": part(6, 10) + "/"}),
        "search for a file's name": lambda: ("files", {"search": part(10, 11)[:13]}),
        "search with wildcards": lambda: ("files", {"search": f"*/{part(9, 10)}/*.root"}),
        "list of clusters": lambda: ("clusters", {}),
        "popular files": lambda: ("popularity", {}),
    }
    for name, question in questions.items():
        seconds = []
        for path, query in (question() for _ in range(_REQUESTS)):
            began = time.perf_counter()
            assert app.call("admin", "GET", f"/api/{path}", params=query)["total"]
            seconds.append(time.perf_counter() - began)
        yield verdict(name, 1000 * statistics.quantiles(seconds, n=20)[-1], most=300)
