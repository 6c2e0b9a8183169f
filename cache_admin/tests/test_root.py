import json
import os
import subprocess
import sys

import pytest

from hepdeck_cache import counters, plugin

PROGRAM = """
import json, sys
import ROOT

base, step = sys.argv[1:]
sums = []
for kind in ("kTTree", "kRNTuple"):
    url = f"{base}-{kind}.root"
    if step == "write":
        options = ROOT.RDF.RSnapshotOptions()
        options.fOutputFormat = getattr(ROOT.RDF.ESnapshotOutputFormat, kind)
        ROOT.RDataFrame(50_000).Define("x", "int(rdfentry_)").Snapshot("events", url, ["x"], options)
    sums.append(ROOT.RDataFrame("events", url).Sum["int"]("x").GetValue())
left_open = ROOT.TFile.Open(url)
ROOT.SetOwnership(left_open, False)
print(json.dumps(sums))
"""


@pytest.mark.slow
def test_root_writes_past_the_cache_and_reads_both_formats_from_it(cache, serve, tmp_path):
    base = serve(0).url
    expected = sum(range(50_000))
    for step in ("write", "read"):
        variables = os.environ | plugin.environment(cache, tmp_path / step)
        printed = subprocess.check_output([sys.executable, "-c", PROGRAM, base, step], env=variables)
        assert json.loads(printed) == [expected, expected]
    warm = counters.read(tmp_path / "read")
    assert (warm.hit_rate, warm.cache_faults) == (1.0, 0)
