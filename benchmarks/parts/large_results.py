"""`./run bench --only large_results`: very many histograms, one very large one, and whole columns."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from benchmarks.analysis import Booked, contents
from benchmarks.figures import Settings, verdict
from benchmarks.sides import Hepdeck, Side
from benchmarks.site import open_site
from hepdeck_testbed.datasets.samples import sample_files

_HISTOGRAMS, _VARIATIONS = 500, 50
_CUBE_BINS = 290
_ARRAYS = 52


def measure_large_results(settings: Settings) -> Iterator[str]:
    tiny, large = (list(map(str, sample_files(settings.files, events))) for events in (100, settings.events))
    with open_site(settings) as site, site.hepdeck(settings.workers, reuse="on") as hepdeck:
        with site.local(1) as local:
            for bins in (10, 20):  # the first compiles
                theirs, ours = (
                    site.runs.run("many", each, f"{bins}", tiny, partial(_many, bins=bins)) for each in (local, hepdeck)
                )
        name = (
            f"{_HISTOGRAMS} histograms with {_VARIATIONS} variations, {ours.seconds:.1f} s against local RDataFrame's"
        )
        yield verdict(f"{name} {theirs.seconds:.1f} s", ours.seconds / theirs.seconds, most=3)
        for title, compute in (("A TH3D", _cube), ("AsNumpy", _arrays)):
            hepdeck.call(_growth, partial(compute, scale=0.1), tiny)
            size, growths = hepdeck.call(_growth, compute, large)
            yield f"{title} of {size / 1e6:.0f} MB. Memory above the baseline, in results:"
            for process, growth in growths.items():
                yield verdict(process, growth / size, most=3)


def _many(events: Any, bins: int) -> Booked:
    import ROOT

    factors = ", ".join(f"MET_pt * {1 + index / 100}f" for index in range(_VARIATIONS))
    varied = events.Vary("MET_pt", f"ROOT::RVecF{{{factors}}}", _VARIATIONS)
    histograms = (varied.Histo1D((f"h{index}", "", bins, 0, 100 + index), "MET_pt") for index in range(_HISTOGRAMS))
    results = list(map(ROOT.RDF.Experimental.VariationsFor, histograms))

    def taken() -> dict[str, list[float]]:
        found = {
            str(index): [each[key].GetEntries() for key in sorted(map(str, each.GetKeys()))]
            for index, each in enumerate(results)
        }
        return found | {"last": contents(results[-1]["MET_pt:7"])}

    return taken


def _cube(events: Any, scale: float = 1) -> int:
    bins = int(_CUBE_BINS * scale)
    model = ("h", "", bins, 0, 200, bins, -3, 3, bins, -3.2, 3.2)
    return int(8 * events.Histo3D(model, "Jet_pt", "Jet_eta", "Jet_phi").GetNcells())


def _arrays(events: Any, scale: float = 1) -> int:
    names = [f"column{index}" for index in range(_ARRAYS)]
    for index, name in enumerate(names):
        events = events.Define(name, f"MET_pt * {float(scale)} + {index}")
    return int(sum(array.nbytes for array in events.AsNumpy(names).values()))


def _growth(side: Side, compute: Callable[[Any], int], paths: list[str]) -> tuple[int, dict[str, int]]:
    """Return the result's size, and the most that each kind of process has held above what it began with."""

    def own_processes(dask_worker: Any) -> list[int]:
        return [os.getpid(), *(slot._runner.process.pid for slot in dask_worker.plugins["hepdeck"]._slots)]

    assert isinstance(side, Hepdeck)
    client = side.cluster.client
    workers, runners = zip(*client.run(own_processes).values(), strict=True)
    kinds = {"kernel": [os.getpid()], "supervisor": [client.run_on_scheduler(os.getpid)], "worker": workers}
    processes = [(kind, psutil.Process(pid)) for kind, pids in kinds.items() for pid in pids]
    baselines = {each.pid: each.memory_info().rss for _, each in processes}
    runner_baseline = min(psutil.Process(pid).memory_info().rss for pid in runners)
    parent, growths, is_done = (
        psutil.Process(runners[0]).parent(),
        dict.fromkeys([*kinds, "runner"], 0),
        threading.Event(),
    )
    assert parent

    def watch() -> None:
        while not is_done.wait(0.2):
            for kind, each in (*processes, *(("runner", child) for child in parent.children())):
                with suppress(psutil.Error, OSError):
                    growths[kind] = max(growths[kind], _peak(each.pid) - baselines.get(each.pid, runner_baseline))

    for pid in (*baselines, *runners):
        Path(f"/proc/{pid}/clear_refs").write_text("5")  # which resets the peak
    (watcher := threading.Thread(target=watch)).start()
    try:
        size = compute(side.frame("Events", paths))
        is_done.wait(0.5)
    finally:
        is_done.set()
        watcher.join()
    return size, growths


def _peak(pid: int) -> int:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((1024 * int(line.split()[1]) for line in lines if line.startswith("VmHWM")), 0)
