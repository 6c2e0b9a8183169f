"""Random sequences of edits, each step against local RDataFrame. HEPDECK_TEST_SEEDS asks for more sequences."""

import os
import random
from dataclasses import dataclass, replace
from functools import partial

import pytest

pytestmark = pytest.mark.slow

HEADER = """
#pragma once
#include <fstream>
inline double gEditsOffset = 0;
inline double edits_offset() {{ return gEditsOffset; }}
inline double edits_scale() {{ return {scale}; }}
inline double edits_read(const char *path) {{ double value; std::ifstream(path) >> value; return value; }}
"""


@dataclass(frozen=True)
class Analysis:
    first: float = 0.1
    later: float = 0.5
    bins: int = 10
    value: str = "y + z"
    above: str = ""
    """A step above the first cut."""
    also: str = ""
    """A further action."""
    cross_section: float = 1.0
    friends: bool = False
    scale: int = 1
    offset: int = 0
    number: int = 0
    """`scale`, `offset` and `number` are what the header, the initialization and a text file hold."""


# Each edit returns the analyses to run in turn. A LASTING edit stays, and a TEMPORARY one is taken back.
LASTING = {
    "binning": lambda a, chance: [replace(a, bins=a.bins + 1)],
    "later cut": lambda a, chance: [
        replace(a, later=chance.choice([each for each in (0.2, 0.5, 0.8) if each != a.later]))
    ],
    "first cut": lambda a, chance: [replace(a, first=0.05), replace(a, first=0.2)],
    "new column": lambda a, chance: [replace(a, value="y + Sum(v) + q / 200.")],
    "per-sample value": lambda a, chance: [replace(a, cross_section=a.cross_section * 3)],
}
TEMPORARY = {
    **{step: lambda a, step=step: [replace(a, above=step)] for step in ("Vary", "Redefine", "Default", "Missing")},
    **{name: lambda a, name=name: [replace(a, also=name, bins=7)] for name in ("Count", "Report")},
    **{name: lambda a, name=name: [replace(a, also=name)] * 2 for name in ("Snapshot", "gRandom")},
    "per-sample cut": lambda a: [replace(a, above="per sample", cross_section=each) for each in (0.5, 2.0)],
    "rdfentry_": lambda a: [replace(a, value="double(rdfentry_ % 7) / 3")],
    "friends": lambda a: [replace(a, friends=True, value="y + other.z")] * 2,
    "header": lambda a: [replace(a, above="own code", scale=each) for each in (1, 2)],
    "initialize": lambda a: [replace(a, above="own code", offset=each) for each in (1, 2)],
    "a file read": lambda a: [replace(a, above="reads", number=each) for each in (1, 2)],
}
OUTSIDE = ["replaced input", "truncated columns", "evicted columns"]


class Bench:
    def __init__(self, root, cluster, origin, write_events, folder, ntuple):
        self.root, self.cluster, self.origin, self.folder = root, cluster, origin, folder
        self.write = partial(write_events, ntuple=ntuple)
        self.names = [self.write(with_w=index != 1) for index in range(3)]
        self.friend_names = [self.write() for _ in self.names]
        self.random_sums = set()
        self.reuses = []

    def compare(self, analysis):
        from hepdeck_engine.rdf.distrdf import BaseBackend

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(BaseBackend, "headers", set())
            patch.setattr(BaseBackend, "initialization", BaseBackend.initialization)
            if analysis.above in ("own code", "reads"):
                self.distribute(analysis)
            if analysis.friends:
                self.write(name=self.friend_names[0])
            frame = self.cluster.RDataFrame(self.spec(analysis, self.origin.url), npartitions=4)
            ours = self.results(frame, analysis, is_local=False)
        self.reuses.append(self.cluster.last_run.reuse)
        frame = self.root.RDataFrame(self.spec(analysis, lambda name: str(self.origin.directory / name)))
        assert ours == pytest.approx(self.results(frame, analysis, is_local=True), rel=1e-11), analysis

    def distribute(self, analysis):
        def set_offset(offset):
            import ROOT

            ROOT.gInterpreter.ProcessLine(f"gEditsOffset = {offset};")

        header = self.folder / "edits.h"
        header.write_text(HEADER.format(scale=analysis.scale))
        (self.folder / "number.txt").write_text(str(analysis.number))
        self.root.RDF.Distributed.DistributeHeaders(str(header))
        set_offset(0)
        if analysis.offset:
            self.root.RDF.Distributed.initialize(set_offset, analysis.offset)

    def spec(self, analysis, locate):
        experimental = self.root.RDF.Experimental
        spec = experimental.RDatasetSpec()
        for sample, names, factor in (("a", self.names[:1], 1.0), ("b", self.names[1:], analysis.cross_section)):
            metadata = experimental.RMetaData()
            metadata.Add("xs", factor)
            spec.AddSample(experimental.RSample(sample, "t", list(map(locate, names)), metadata))
        if analysis.friends:
            spec.WithGlobalFriends("t", list(map(locate, self.friend_names)), "other")
        return spec

    def top(self, frame, analysis, is_local):
        frame = frame.DefinePerSample("weight", 'rdfsampleinfo_.GetD("xs")')
        match analysis.above:
            case "Vary":
                frame = frame.Redefine("weight", "weight") if is_local else frame  # or local ROOT aborts
                return frame.Vary("y", "ROOT::RVecD{y * 0.5, y * 2}", 2, "y")
            case "Redefine":
                return frame.Redefine("y", "1 - y")
            case "Default":
                return frame.DefaultValueFor("w", 0.01).Redefine("y", "w")
            case "Missing":
                return frame.FilterMissing("w")
            case "per sample":
                return frame.Filter("x * weight < 200")
            # This process cannot forget the first header, so the local side spells the numbers out.
            case "own code":
                own = f"{analysis.scale} + {analysis.offset}" if is_local else "edits_scale() + edits_offset()"
                return frame.Filter(f"x < 100 * ({own})")
            case "reads":
                own = analysis.number if is_local else f'edits_read("{self.folder}/number.txt")'
                return frame.Filter(f"x < 100 * {own}")
        return frame

    def results(self, frame, analysis, is_local):
        top = self.top(frame, analysis, is_local)
        later = top.Filter(f"y < {analysis.first}", "first").Filter(f"z > {analysis.later}", "later")
        later = later.Define("value", analysis.value)
        histogram = later.Histo1D(("h", "", analysis.bins, 0, 3), "value", "weight")
        varied = self.root.RDF.Experimental.VariationsFor(histogram)
        total = later.Sum("value")
        numbers = self.further(analysis.also, top, later)
        for key in sorted(map(str, varied.GetKeys())):
            numbers += [varied[key].GetBinContent(index) for index in range(analysis.bins + 2)]
        return [*numbers, total.GetValue()]

    def further(self, action, top, later):
        match action:
            case "Count":
                return [top.Count().GetValue()]
            case "Report":
                return [count for cut in later.Report().GetValue() for count in (cut.GetPass(), cut.GetAll())]
            case "gRandom":
                drawn = later.Define("drawn", "gRandom->Rndm()").Sum("drawn").GetValue()
                assert drawn not in self.random_sums
                self.random_sums.add(drawn)
            case "Snapshot":
                folder = self.folder / "snapshot"
                folder.mkdir(exist_ok=True)
                later.Snapshot("t", str(folder / "out.root"), ["x", "value"])
                paths = sorted(folder.iterdir())
                rows = self.root.RDataFrame("t", list(map(str, paths))).AsNumpy(["x"])["x"].tolist()
                for path in paths:
                    path.unlink()
                return rows
        return []


@pytest.mark.timeout(600)
@pytest.mark.filterwarnings("ignore:The default Snapshot output data format")
@pytest.mark.parametrize("seed", range(int(os.environ.get("HEPDECK_TEST_SEEDS", "2"))))
def test_every_step_of_a_random_sequence_of_edits(root, cluster, origin, write_events, stored, tmp_path_factory, seed):
    chance, ntuple = random.Random(seed), seed % 2 == 1
    # One place for the header, so that this process includes it once.
    folder = tmp_path_factory.getbasetemp() / "edits"
    folder.mkdir(exist_ok=True)
    bench = Bench(root, cluster, origin, write_events, folder, ntuple)
    edits = [*LASTING, *TEMPORARY, *OUTSIDE]
    if ntuple:
        edits = [edit for edit in edits if edit not in ("friends", "Default", "Missing")]  # ROOT has them for TTree
    chance.shuffle(edits)

    analysis = Analysis()
    bench.compare(analysis)
    for edit in edits:
        if edit in TEMPORARY:
            steps = TEMPORARY[edit](analysis)
        elif edit in LASTING:
            steps = LASTING[edit](analysis, chance)
            analysis = steps[-1]
        else:
            if edit == "replaced input":
                bench.write(name=bench.names[0])
            for path in stored("column") if edit == "truncated columns" else ():
                os.truncate(path, chance.randrange(path.stat().st_size))
            for path in stored("column")[::2] if edit == "evicted columns" else ():
                path.unlink()
            analysis = replace(analysis, bins=analysis.bins + (edit != "replaced input"))
            steps = [analysis]
        for step in steps:
            bench.compare(step)

    assert sum(bool(each.from_skims) for each in bench.reuses) >= 3
    bench.compare(analysis)
    assert cluster.last_run.reuse.from_results == cluster.last_run.chunks
