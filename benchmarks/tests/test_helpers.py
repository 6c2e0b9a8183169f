# mypy: allow-untyped-defs, allow-untyped-calls
import shutil
from functools import partial

import pytest

from benchmarks.analysis import HELPERS, ttbar_with_helpers
from benchmarks.client import Client
from benchmarks.sides import hepdeck_cluster, timed
from hepdeck_testbed.datasets.copies import with_new_uuid
from hepdeck_testbed.datasets.ttbar import ttbar_files


@pytest.mark.slow
def test_ttbar_with_helpers_is_served_from_stored_results_with_nothing_vouched(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(HELPERS.parents[1])  # for the side's process
    (original,) = ttbar_files(1, 2000, directory=tmp_path / "data")
    (other := tmp_path / "other.root").write_bytes(with_new_uuid(original.read_bytes()))
    files = [str(original), str(other)]
    header = tmp_path / "ttbar.h"
    shutil.copy(HELPERS, header)
    start = partial(hepdeck_cluster, 1, None, tmp_path / "home", reuse="on")
    with Client("hepdeck", start, tmp_path / "log") as client:

        def run(old="", new=""):
            assert old in header.read_text()
            header.write_text(header.read_text().replace(old, new))
            done = client.call(timed, files, partial(ttbar_with_helpers, header=header))
            assert done.record.loops.notes == ()
            return done.results, done.record.reuse

        first, _ = run()
        assert sum(first["mass nominal"]) > 0
        for results, reuse in (run(), run("Sum(pt) / 1", "Sum(pt) / 2")):
            assert (results, reuse.from_results, reuse.notes) == (first, 2, ())
        results, reuse = run("sum.M()", "sum.Pt()")
        assert (reuse.from_skims, results["ht nominal"]) == (2, first["ht nominal"])
        assert results["mass nominal"] != first["mass nominal"]
        assert "The code of top::trijet_mass has changed since the last run." in reuse.notes
