"""The pytest fixtures of tests that run analyses. They load ROOT, so such tests get a process of their own."""

import uuid
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import pytest

from hepdeck_testbed.network.relay import Relay
from hepdeck_testbed.services.origin import Origin

if TYPE_CHECKING:
    from hepdeck import Cluster

type WriteFile = Callable[..., str]


@pytest.fixture(scope="session")
def root() -> Any:
    import ROOT

    ROOT.gROOT.SetBatch(True)
    return ROOT


@pytest.fixture(scope="session")
def cluster(tmp_path_factory: pytest.TempPathFactory, origin: Origin) -> Iterator["Cluster"]:
    import hepdeck

    options: dict[str, Any] = {"cache": tmp_path_factory.mktemp("cache"), "slow_mounts": [origin.directory / "mounted"]}
    with pytest.MonkeyPatch.context() as patch:  # this cluster renews its runners often
        patch.delenv("HEPDECK_WARM_UP")
        running = hepdeck.start("local", name="shared", workers=2, **options)
    with running:
        yield running


@pytest.fixture(scope="session")
def write_file(root: Any, origin: Origin) -> WriteFile:
    """Writes x = first, first + 1, ... with 25 entries in a cluster, and a random y and z. Returns the file's name."""
    root.gInterpreter.Declare("""
    #include <ROOT/RNTupleModel.hxx>
    #include <ROOT/RNTupleWriter.hxx>
    void WriteTestFile(const char *path, int first, int entries, bool ntuple, int cluster) {
        TRandom3 random(first + 1);
        if (ntuple) {
            auto model = ROOT::RNTupleModel::Create();
            auto x = model->MakeField<int>("x");
            auto y = model->MakeField<double>("y");
            auto z = model->MakeField<double>("z");
            auto writer = ROOT::RNTupleWriter::Recreate(std::move(model), "t", path);
            for (int i = 0; i < entries; ++i) {
                *x = first + i, *y = random.Rndm(), *z = random.Rndm();
                writer->Fill();
                if (i % cluster == cluster - 1) writer->CommitCluster();
            }
            return;
        }
        TFile file(path, "RECREATE");
        TTree tree("t", "");
        int x;
        double y, z;
        tree.Branch("x", &x), tree.Branch("y", &y), tree.Branch("z", &z);
        tree.SetAutoFlush(cluster);
        for (int i = 0; i < entries; ++i) {
            x = first + i, y = random.Rndm(), z = random.Rndm();
            tree.Fill();
        }
        file.Write();
    }""")

    def write(first: int = 0, entries: int = 100, *, ntuple: bool = False, name: str = "", cluster: int = 25) -> str:
        name = name or f"{uuid.uuid4().hex}.root"
        root.WriteTestFile(str(origin.directory / name), first, entries, ntuple, cluster)
        return name

    return write


@pytest.fixture(scope="session", params=[False, True], ids=["TTree", "RNTuple"])
def ntuple(request: pytest.FixtureRequest) -> bool:
    return bool(request.param)


@pytest.fixture(scope="session")
def urls(write_file: WriteFile, relay: Relay, ntuple: bool) -> list[str]:
    """Three files in each format, with x = 0..299."""
    return [relay.url(write_file(first, ntuple=ntuple)) for first in (0, 100, 200)]


@pytest.fixture(scope="session")
def tree_urls(write_file: WriteFile, relay: Relay) -> list[str]:
    return [relay.url(write_file(first)) for first in (0, 100, 200)]
