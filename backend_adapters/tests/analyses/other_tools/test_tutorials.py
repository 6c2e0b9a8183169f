"""ROOT's own tutorials, from the installed ROOT, give the same under `hepdeck exec --cluster` as by themselves.

Only the address of CERN's server is replaced in them, by that of one with generated files.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from hepdeck_backends.state import run_store
from hepdeck_testbed.datasets import open_data

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

SERVER = "root://eospublic.cern.ch/"
NOT_RUN = ("df014", "df101")
"""These download their data over HTTP, or read H1's."""
RANDOM = ("df000", "df003", "df008", "df012", "df016")
IN_THE_KERNEL = ("df010", "df024", "df032", "df033", "df034", "df035", "df036", "df037")
"""Their sources live in the kernel, or they only look at a few entries."""
DRIVER = Path(__file__).with_name("tutorials") / "run_tutorials.py"


def installed():
    return Path(subprocess.check_output(["root-config", "--tutdir"], text=True).strip())


NAMES = sorted({path.name[:5] for path in installed().glob("analysis/dataframe/df*.py")} - set(NOT_RUN))


def serve_files(texts, origin):
    """Put a file wherever a tutorial may look for one."""
    open_data.write_cms(cms := origin.directory / "cms.root")
    open_data.write_atlas(atlas := origin.directory / "atlas.root")
    paths = set(re.findall(rf'{SERVER}/([^"\']+\.root)', " ".join(texts.values())))
    for name, text in texts.items():
        if name.startswith("df103"):
            paths |= {
                f"eos/root-eos/cms_opendata_2012_nanoaod_skimmed/{file}" for file in re.findall(r"\w+\.root", text)
            }
        elif name.startswith("df104"):
            files = {file.format(part) for file in re.findall(r'"(GamGam/.+?\.root)"', text) for part in "ABCD"}
            paths |= {f"eos/opendata/atlas/OutreachDatasets/2020-01-22/{file}" for file in files}
        elif name.startswith(("df105", "df107")) and name.endswith(".json"):
            top = f"eos/root-eos/reduced_atlas_opendata/{'w' if name.startswith('df105') else 'singletop'}/1lep"
            paths |= {
                f"{top}/{each[0]}/{each[1]}.1lep.root" for samples in json.loads(text).values() for each in samples
            }
    for path in map(origin.directory.joinpath, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.hardlink_to(cms if "cms" in str(path.relative_to(origin.directory)) else atlas)


@pytest.fixture(scope="module")
def outputs(cluster, origin, relay, tmp_path_factory, request):
    """The folders with the local outputs and the cluster's, and the runs on the cluster."""
    names = [item.callspec.params["name"] for item in request.session.items if item.module is request.module]
    sources = {path.name: path for path in installed().glob("analysis/dataframe/df*")}
    texts = {name: path.read_text() for name, path in sources.items() if path.suffix in (".py", ".json", ".h")}
    serve_files(texts, origin)
    folders, processes = [tmp_path_factory.mktemp(side) for side in ("local", "cluster")], []
    before = set(run_store.paths())
    for folder, prefix in zip(folders, ([], ["hepdeck", "exec", "--cluster", cluster.name, "--"]), strict=True):
        (here := folder / "tutorials/analysis/dataframe").mkdir(parents=True)
        (folder / "tutorials/hsimple.root").symlink_to(installed() / "hsimple.root")
        (here / "df017_vecOpsHEP.root").symlink_to(sources["df017_vecOpsHEP.root"])
        for name, text in texts.items():
            if not name.startswith(NOT_RUN):
                (here / name).write_text(text.replace(SERVER, relay.url("").removesuffix("/")))
        command = [*prefix, sys.executable, DRIVER, folder / "tutorials", *names]
        with (folder / "errors").open("w") as errors:
            processes.append(subprocess.Popen(command, cwd=folder, stderr=errors))
    for process in processes:
        process.wait()
    return folders, list(run_store.read(set(run_store.paths()) - before))


@pytest.mark.parametrize("name", NAMES)
def test_a_tutorial_gives_local_results(outputs, name):
    folders, runs = outputs
    errors = [(folder / "errors").read_text().partition(f"\n{name} ")[0][-3000:] for folder in folders]
    assert all(list(folder.glob(f"{name}_*.json")) for folder in folders), errors
    printed, drawn = (
        [next(folder.glob(f"{name}_*.{kind}")).read_text() for folder in folders] for kind in ("txt", "json")
    )
    if name == "df104":  # its fit prints digits that depend on the order of a sum
        printed = [text.rpartition("Saved")[2] for text in printed]
    printed = [re.sub(r"\[Total elapsed time.*?\]", "", text) for text in printed]  # local RDataFrame's progress bar
    local, ours = (re.sub(r"0x\w+|nd(?=array)|\s" + r"|[\d.]+" * (name in RANDOM), "", text) for text in printed)
    assert ours == local
    local, ours = map(json.loads, drawn)
    assert len(ours) == len(local)
    assert name < "df1" or sum(bool(numbers[0]) for numbers in local) >= min(3, len(local)) > 0
    for found, expected in zip(ours, local, strict=True):
        assert (
            found[0] == pytest.approx(expected[0], rel=0.2)
            if name in RANDOM
            else found == pytest.approx(expected, rel=1e-5, abs=1e-6)
        )
    began, ended = map(
        float, re.search(rf"{name} ran from (\S+) to (\S+)", (folders[1] / "errors").read_text()).groups()
    )
    assert {run.state for run in runs if began < run.started < ended} == (set() if name in IN_THE_KERNEL else {"done"})
