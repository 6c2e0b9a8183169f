import itertools
import uuid
from importlib import import_module

import pytest

_salts = itertools.count(1)


@pytest.fixture(autouse=True)
def _reuse_is_on(reuse):
    pass


@pytest.fixture(scope="session")
def write_events(root, origin):
    """Writes 400 entries of x, y, z, lists v and ids, a byte q and, unless told not to, w. Gives the file's name."""
    root.gInterpreter.Declare("""
    void WriteReuseFile(const char *path, int seed, bool ntuple, bool with_w, bool lzma) {
        TRandom3 random(seed);
        const auto draw = [&] { return random.Rndm(); };
        ROOT::RDF::RNode frame = ROOT::RDataFrame(400).Define("x", [&] { return int(random.Integer(1000)); })
            .Define("y", draw).Define("z", draw).Define("q", [&] { return UChar_t(random.Integer(200)); })
            .Define("v", [&] { return ROOT::RVecF(random.Integer(4), float(random.Rndm())); });
        frame = frame.Define("ids", [&] { return ROOT::RVecI(2, int(random.Integer(9))); });
        if (with_w) frame = frame.Define("w", draw);
        ROOT::RDF::RSnapshotOptions options;
        if (ntuple) options.fOutputFormat = ROOT::RDF::ESnapshotOutputFormat::kRNTuple;
        else options.fAutoFlush = 100;
        if (lzma) options.fCompressionAlgorithm = ROOT::RCompressionSetting::EAlgorithm::kLZMA;
        frame.Snapshot("t", path, "", options);
    }""")

    def write(*, ntuple=False, with_w=True, lzma=False, name=None, seed=None):
        name = name or f"{uuid.uuid4().hex}.root"
        root.WriteReuseFile(str(origin.directory / name), seed or next(_salts), ntuple, with_w, lzma)
        return name

    return write


@pytest.fixture(scope="session")
def write_tree(root):
    """Writes x = entry % 100, a list v of 1 to 3 floats, and a column of ones under each of `more`."""
    root.gInterpreter.Declare("""
    void WritePlainTree(const char *path, int entries, const std::vector<std::string> &more) {
        TFile file(path, "RECREATE");
        TTree tree("t", "");
        int x, n, one = 1;
        float v[3];
        tree.Branch("x", &x), tree.Branch("n", &n), tree.Branch("v", v, "v[n]/F");
        for (const auto &name : more) tree.Branch(name.c_str(), &one);
        tree.SetAutoFlush(std::max(1, entries / 12));
        for (int entry = 0; entry < entries; ++entry) {
            x = entry % 100, n = 3 - entry % 3;
            for (int i = 0; i < n; ++i) v[i] = (entry * 7 + i * 3) % 10 / 10.f;
            tree.Fill();
        }
        file.Write();
    }""")

    def write(path, entries=10_000, *more):
        root.WritePlainTree(str(path), entries, list(more))
        return str(path)

    return write


@pytest.fixture
def stored(hepdeck_home):
    """The paths of the stored items whose names hold a word."""
    return lambda word: sorted({path.resolve() for path in hepdeck_home.glob(f"**/hepdeck-reuse-2/??/*/*-{word}*")})


@pytest.fixture
def distributed(root, monkeypatch):
    """ROOT's functions for sending code, with registries that end with the test."""
    backend = import_module("hepdeck_engine.rdf.distrdf").BaseBackend
    for registry, empty in (("strings_to_declare", {}), ("headers", set()), ("files", set())):
        monkeypatch.setattr(backend, registry, empty)
    yield root.RDF.Distributed
    import_module("hepdeck_engine.rdf.kernel.user_code.initializations").INITIALIZATIONS.clear()


@pytest.fixture
def space(root, distributed):
    """A C++ namespace of the test's own, since Cling forgets nothing. `$` in code stands for its name."""

    class Space:
        name = f"n{uuid.uuid4().hex[:8]}"

        def __call__(self, code):
            return code.replace("$", self.name)

        def declare(self, code):
            assert root.gInterpreter.Declare(self(f"namespace $ {{ {code} }}"))
            return getattr(root, self.name)

    return Space()


@pytest.fixture(scope="session")
def path(write_tree, tmp_path_factory):
    return write_tree(tmp_path_factory.mktemp("state") / "events.root")


@pytest.fixture
def frame(cluster, path):
    return cluster.RDataFrame("t", path, npartitions=4)
