"""Starts ROOT in the runner parent, and compiles ahead what tasks will need, by running their code on a sample.

Nothing here may leave a thread running or touch XRootD: neither survives a fork.
"""

import gc
import os
import pickle
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any

import ROOT

from hepdeck_cache import root_handlers
from hepdeck_engine.dataset import File
from hepdeck_engine.expressions import Expression, code_in
from hepdeck_engine.loop.column_types import column_type
from hepdeck_engine.loop.plan import Axis, Column
from hepdeck_engine.rdf import files
from hepdeck_engine.rdf.interpreter import support
from hepdeck_engine.rdf.runner.chunk_frame import OpenChunk
from hepdeck_engine.rdf.runner.generated.compiler import COMPILER
from hepdeck_engine.rdf.runner.generated.reading import ChunkReader
from hepdeck_engine.rdf.runner.session import Session
from hepdeck_engine.rdf.warmup_graph import CALLS, COLUMNS
from hepdeck_engine.reuse_key import ReuseKey
from hepdeck_engine.tasks import ChunkTask, Graph, MergeTask, Outcome, Plan, Step, Task, UserCode
from hepdeck_model.errors import RunError

# Cling never frees what it has compiled, and the parent is never replaced.
_MOST_LOOPS = 300
_COMMON_EXPRESSION = """float hepdeck_warm_up(ROOT::RVecF& pt, ROOT::RVecI& id, ROOT::RVecB& tight) {
  return Sum(pt[pt > 1 && abs(pt) < 2.5 && tight && id == 1]);
}"""


def start_root() -> None:
    ROOT.gROOT.SetBatch(True)
    # Spares a round trip at every open. The cache keeps vector reads within the server's limits by itself.
    ROOT.gEnv.SetValue("NetXNG.QueryReadVParams", 0)
    # If inherited, these variables would make the sample's open load XrdCl. Each runner is sent its own.
    for name in ("HEPDECK_MOUNTS", "HEPDECK_TIERS"):
        os.environ.pop(name, None)
    # Installed here for all runners, and so also for the friends that a tree names by itself.
    root_handlers.install(ROOT, paths=False)
    # Cling loads no library for a global's initializer, and our headers have globals of this one's classes.
    ROOT.gSystem.Load("libROOTDataFrame")
    support()
    if os.environ.get("HEPDECK_WARM_UP") != "off":
        _warm_up_generated_loop()
        gc.collect()


def compile_ahead(sources: Mapping[str, str] | None) -> None:
    """Compile loops that need none of the user's code, or else warm up RDataFrame's loop."""
    if os.environ.get("HEPDECK_WARM_UP") == "off":
        return
    if sources is None:
        _warm_up_rdataframe()
    elif len(COMPILER) < _MOST_LOOPS:
        COMPILER.compile(sources)


@cache
def _warm_up_rdataframe() -> None:
    """This takes longer than all of the start, and many analyses never need it."""
    with _sample() as sample:
        _analyse(sample)
        _read(replace(sample, entry_list=bytes(8)))  # which RDataFrame reads, as it does an RNTuple
    gc.collect()


def _warm_up_generated_loop() -> None:
    with _sample() as sample:
        _read(sample)
    COMPILER.compile({"hepdeck_warm_up": _COMMON_EXPRESSION})
    COMPILER.axis(Axis(1, 0, 1))
    ROOT.TH1.StatOverflows(False)
    ROOT.gRandom.SetSeed(1)


def _read(sample: File) -> None:
    types = {"n": "unsigned", "pt": "RVec<float>", "id": "RVec<int>", "tight": "RVec<bool>"}
    with files.opened(sample) as contents:
        task = ChunkTask(0, 0, sample)
        reader = ChunkReader(Graph(()), task, OpenChunk.of(task, contents.tree, contents.boundaries, Outcome()))
        reader.column_names()
        reader.read([Column(name, type_, ReuseKey("")) for name in types if (type_ := column_type(types[name]))])


@contextmanager
def _sample() -> Iterator[File]:
    with tempfile.TemporaryDirectory(dir=".") as directory:
        sample = File(f"{directory}/sample.root", "sample")
        support("sample_file.hxx").WriteSample(sample.url, sample.name)
        yield sample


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
