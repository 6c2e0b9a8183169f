"""Makes the plan of a run in the kernel: its graphs, and the code and state that workers need for them."""

import itertools
import uuid
from collections.abc import Sequence

import ROOT

from hepdeck_engine.executor import Executor
from hepdeck_engine.rdf import code
from hepdeck_engine.rdf.datasets import Opened
from hepdeck_engine.rdf.interpreter import VERSIONS
from hepdeck_engine.rdf.judging import judged
from hepdeck_engine.tasks import Graph, Plan

_runs_in_this_process = itertools.count()


def plan_run(booked: Sequence[tuple[Graph, Opened]], _executor: Executor) -> tuple[Plan, list[str]]:
    """The plan, and why it reuses no more than it does."""
    seed = hash((ROOT.gRandom.GetSeed(), next(_runs_in_this_process)))
    user_code = code.gather()
    verdicts = [judged(graph, opened, user_code) for graph, opened in booked]
    graphs, notes = tuple(graph for graph, _ in verdicts), [note for _, notes in verdicts for note in notes]
    return Plan(uuid.uuid4().hex, graphs, user_code, seed, VERSIONS), notes
