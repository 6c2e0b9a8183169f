"""Starts ROOT in the runners' parent, by running a small analysis through the code that real tasks use.

Nothing here may leave a thread running or touch XRootD: neither survives a fork.
"""

import gc
import os
import pickle
import tempfile
from typing import Any

import ROOT

from hepdeck_cache import steering
from hepdeck_engine.dataset import File
from hepdeck_engine.rdf.session import Session
from hepdeck_engine.tasks import ChunkTask, Graph, MergeTask, Plan, Step, Task, UserCode
from hepdeck_model.errors import RunError

_MODEL = ("h", "", 10, 0.0, 1.0)
_CALLS: list[tuple[int, str, list[Any]]] = [
    (0, "Vary", ["pt", "ROOT::RVec<ROOT::RVecF>{pt * 0.9f, pt * 1.1f}", ["down", "up"]]),
    (1, "Define", ["good", "pt > 0 && abs(pt) < 2.5"]),
    (2, "Filter", ["n > 0 && Sum(good) >= 1"]),
    (3, "Define", ["total", "Sum(pt[good])"]),
    (4, "Histo1D", [_MODEL, "total"]),
    (5, "VariationsFor", []),
    (4, "Count", []),
]


def start_root() -> None:
    ROOT.gROOT.SetBatch(True)
    # Spares a round trip at every open. The cache keeps vector reads within the server's limits by itself.
    ROOT.gEnv.SetValue("NetXNG.QueryReadVParams", 0)
    # Inherited, these would have the sample's open load XrdCl. Runners are told their own.
    for name in ("HEPDECK_MOUNTS", "HEPDECK_TIERS"):
        os.environ.pop(name, None)
    # Here for all runners, and so also for the friends that a tree names by itself.
    steering.install(ROOT, paths=False)
    with tempfile.TemporaryDirectory(dir=".") as directory:
        sample = File(f"{directory}/sample.root", "sample")
        columns = ROOT.RDataFrame(2).Define("n", "2u").Define("pt", "ROOT::RVecF{1, 2}")
        columns.Snapshot(sample.name, sample.url)
        _analyse(sample)
    gc.collect()


def _analyse(sample: File) -> None:
    steps = tuple(
        Step(index, parent, name, pickle.dumps((args, {})), wanted=index > 4)
        for index, (parent, name, args) in enumerate(_CALLS, start=1)
    )
    plan = Plan("warm-up", (Graph(steps),), UserCode(), seed=0)
    session = Session()

    def run(task: Task, inputs: list[bytes]) -> bytes:
        outcome = session.run(None, plan, task, inputs)
        if outcome.error:
            raise RunError(f"ROOT cannot run a simple analysis here: {outcome.error}")
        return outcome.partial

    run(MergeTask(0, 0, ()), [run(ChunkTask(0, position, sample), []) for position in range(2)])
