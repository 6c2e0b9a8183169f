"""Starts ROOT in the runner parent, by running a small analysis through the code that real tasks use.

Nothing here may leave a thread running or touch XRootD: neither survives a fork.
"""

import gc
import math
import os
import pickle
import tempfile
from typing import Any

import ROOT

from hepdeck_cache import root_handlers
from hepdeck_engine.dataset import File
from hepdeck_engine.expressions import Expression, code_in
from hepdeck_engine.rdf.interpreter import support
from hepdeck_engine.rdf.runner import skims
from hepdeck_engine.rdf.runner.session import Session
from hepdeck_engine.rdf.warmup_graph import CALLS, COLUMNS, sample_frame
from hepdeck_engine.tasks import ChunkTask, Graph, MergeTask, Plan, Step, Task, UserCode
from hepdeck_model.errors import RunError


def start_root() -> None:
    ROOT.gROOT.SetBatch(True)
    # Spares a round trip at every open. The cache keeps vector reads within the server's limits by itself.
    ROOT.gEnv.SetValue("NetXNG.QueryReadVParams", 0)
    # If inherited, these variables would make the sample's open load XrdCl. Each runner is sent its own.
    for name in ("HEPDECK_MOUNTS", "HEPDECK_TIERS"):
        os.environ.pop(name, None)
    # Installed here for all runners, and so also for the friends that a tree names by itself.
    root_handlers.install(ROOT, paths=False)
    if os.environ.get("HEPDECK_WARM_UP") == "off":
        support()
        return
    with tempfile.TemporaryDirectory(dir=".") as directory:
        sample = File(f"{directory}/sample.root", skims.NAME)
        # The sample is written as a skim, since that code has to be compiled anyway.
        head = ROOT.RDF.AsRNode(sample_frame())
        skim = support("skim.hxx").Skim(head, head, 1, math.inf, sample.url, list(COLUMNS))
        head.Count().GetValue()
        del skim
        _analyse(sample)
    gc.collect()


def _expression(call: str, args: list[Any]) -> Expression | None:
    code = code_in(call, args, {})
    return Expression.of(code, lambda name: "" if name in (*COLUMNS, "good", "chosen") else None) if code else None


def _analyse(sample: File) -> None:
    steps = tuple(
        Step(index, parent, name, pickle.dumps((args, {})), wanted=index > 5, expression=_expression(name, args))
        for index, (parent, name, args) in enumerate(CALLS, start=1)
    )
    plan = Plan("warm-up", (Graph(steps),), UserCode())
    session = Session()

    def run(task: Task, inputs: list[bytes]) -> bytes:
        outcome = session.run(None, plan, task, inputs)
        if outcome.error:
            raise RunError(f"ROOT cannot run a simple analysis here: {outcome.error}")
        return outcome.partial

    run(MergeTask(0, 0, ()), [run(ChunkTask(0, position, sample), []) for position in range(2)])
