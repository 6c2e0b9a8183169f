"""Has the kernel's ROOT do ahead of time what it does slowly the first time. It runs no loop, and opens no file."""

import pickle
from functools import cache

import ROOT

from hepdeck_engine.rdf.interpreter import collected_errors
from hepdeck_engine.rdf.kernel.planning import parse_ahead
from hepdeck_engine.rdf.warmup_graph import CALLS, sample_frame


@cache
def warm_up() -> None:
    parse_ahead()
    with collected_errors(), ROOT.TDirectory.TContext(ROOT.nullptr):
        frame = sample_frame()
        for _, name, arguments in CALLS:
            if name in ("Define", "Filter", "Vary"):
                frame = getattr(frame, name)(*arguments)
        frame.HasColumn("n")
        pickle.dumps(ROOT.RDF.TH1DModel("h", "", 1, 0, 1))
