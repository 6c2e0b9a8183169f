"""A day in a notebook: random steps on old and new dataframes, files and code, checked against local RDataFrame.

`--notebook-minutes` makes it long, and `--notebook-seed` gives it other steps.
"""

import hashlib
import itertools
import os
import random
import threading
import time
import uuid
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

import psutil
import pytest

import hepdeck
from hepdeck_testbed.notebook_kernel import Kernel, Refusal, booked_on, load_libraries, numbers_of
from hepdeck_testbed.quick_root import QUICK_ROOT

pytestmark = [pytest.mark.slow, pytest.mark.timeout(0)]

BRIEF_STEPS = 60
WAYS = ("chunks from results", "chunks from columns", "generated loops", "RDataFrame's loops")
SIZES = [0, 3000, 400_000, 600_000, 1_100_000]
HEADER = """#pragma once
namespace ana {{
double lumi = 1;
std::set<int> good{{1, 2, 3}};
TH1 *const sf = new TH1D("", "", 4, 0, 100);
TRandom3 rng(42);
const double range[2] = {{0, {high}}};
inline double inner(double a) {{ return a * {factor}; }}
inline double weight(int x) {{ return lumi * inner(1) + sf->GetBinContent(sf->FindBin(x)); }}
inline int table(int x) {{
  static std::vector<int> t;
  if (t.empty()) for (int i = 0; i < 100; ++i) t.push_back(i * lumi + {factor});
  return t[x];
}}
inline int unused() {{ return {unused}; }}
}}
"""
CELL = """namespace ana {{
double in_cell(int x) {{ return {term} + inner(x); }}
struct Below {{ int high; bool operator()(int x) const {{ return x < high; }} }};
ROOT::RDF::RNode scaled(ROOT::RDF::RNode node) {{ return node.Redefine("w", "w * ana::lumi + {term}"); }}
}}"""
TABLE = ("Redefine", ("w", "1. * ana::table(x)"))
GUARD, UNGUARDED = ("Filter", ("n > 1", "two")), ("Filter", ("v[1] > 0.5",))
# Few expressions in many arrangements, since each must be compiled in every process.
TRANSFORMATIONS = [
    ("Filter", ("x < ana::range[1]",)),
    ("Filter", ("x < ana::range[1]", "low")),
    ("Filter", ("ana::good.count(x) > 0", "good")),
    *(("Filter", (f"y < {limit}",)) for limit in (0.2, 0.3)),
    GUARD,
    UNGUARDED,
    ("Filter", ("signal && x >= 0",)),
    ("Redefine", ("w", "ana::weight(x)")),
    ("Redefine", ("w", "ana::inner(y)")),
    TABLE,
    ("Redefine", ("w", "ana::in_cell(x)")),
    ("Below", (30,)),
    ("scaled", ()),
    ("Range", (2000,)),
    ("Range", (399_990, 0, 7)),
    ("Redefine", ("w", "w * share")),
    ("Redefine", ("w", "double(rdfentry_ % 7)")),
]
# Each dataframe begins with one of each. An expression that asks for its file's entries needs RDataFrame's loop.
PREAMBLE = [
    [
        ("DefinePerSample", ("share", code))
        for code in ("0.5", "0.5", 'rdfsampleinfo_.Contains("/f1.") ? 2. / rdfsampleinfo_.NEntries() : 1')
    ],
    [("Define", ("w", "1."))],
]
ACTIONS = [
    ("Count", ()),
    ("Sum", ("w",)),
    ("Sum", ("w",)),
    ("Report", ()),
    ("Take", ("x",)),
    ("Histo1D", ("y",)),
    *(("Histo1D", (("h", "", bins, 0, 60), "x", "w")) for bins in (3, 5)),
]
SETTINGS = {
    "lumi": ["ana::lumi = 1;", "ana::lumi = 2.5;", "ana::lumi = 59.7;"],
    "good": ["ana::good = {1, 2, 3};", "ana::good = {5, 50};", "ana::good.clear();"],
    "sf": ["ana::sf->Reset();", "ana::sf->Reset(); ana::sf->Fill(10, 2);", "ana::sf->Reset(); ana::sf->Fill(30, 3);"],
    "overflows": ["TH1::StatOverflows(false);", "TH1::StatOverflows(true);"],
}
WRITER = """
void WriteNotebookFile(const char *path, int entries, int seed, bool with_signal) {
    TFile file(path, "RECREATE", "", 404);
    TTree tree("t", "");
    TRandom3 random(seed);
    int x, n, signal;
    float y, v[3];
    tree.Branch("x", &x), tree.Branch("y", &y), tree.Branch("n", &n), tree.Branch("v", v, "v[n]/F");
    if (with_signal) tree.Branch("signal", &signal);
    tree.SetAutoFlush(100000);
    for (int entry = 0; entry < entries; ++entry) {
        x = random.Integer(100), y = random.Rndm(), n = 1 + random.Integer(3), signal = entry % 2;
        for (int i = 0; i < n; ++i) v[i] = random.Integer(8) / 8.;
        tree.Fill();
    }
    file.Write();
}"""


@dataclass
class Node:
    head: "Node | None"
    parent: "Node | None" = None
    call: tuple = ()
    files: list = field(default_factory=list)
    value: list | None = None
    id: int = field(default_factory=itertools.count().__next__)

    @property
    def is_ranged(self):
        return any(each.call[0] == "Range" for each in self.chain)

    @property
    def chain(self):
        return [*self.parent.chain, self] if self.parent else []


class Local:
    """Local RDataFrame. Cling forgets nothing, so each state of the header and its globals has a namespace."""

    def __init__(self, root):
        self.root = root
        self.spaces = {}
        load_libraries(root)
        root.gInterpreter.Declare(WRITER)

    def book(self, nodes, header, settings):
        """Book `nodes`, which are in the order of booking with all their ancestors. Return the last."""
        if (state := (header, settings["lumi"])) not in self.spaces:  # lumi fills a static
            self.spaces[state] = f"ana{len(self.spaces)}"
            self.root.gInterpreter.Declare(header.removeprefix("#pragma once").replace("ana", self.spaces[state]))

        def translated(text):
            return (
                text.replace("ana::", f"{self.spaces[state]}::").replace("v[1]", "v.at(1)")
                if isinstance(text, str)
                else text
            )

        self.root.gInterpreter.ProcessLine(translated(" ".join(settings.values())))
        head = nodes[0].head
        self.booked = {head.id: self.root.RDataFrame("t", list(map(str, head.files)))}
        for node in nodes:
            self.booked[node.id] = booked_on(
                self.booked[node.parent.id],
                (node.call[0], tuple(map(translated, node.call[1]))),
                getattr(self.root, self.spaces[state]),
            )
        return self.booked[nodes[-1].id]


class Notebook:
    def __init__(self, root, cluster, folder, url_of, home, seed):
        self.chance, self.home = random.Random(seed), home
        self.local, self.cluster, self.folder, self.url_of = Local(root), cluster, folder, url_of
        self.header, self.edits = folder / "ana.h", {"high": 10, "factor": 1, "unused": 0}
        self.header.write_text(HEADER.format(**self.edits))
        self.term = 0
        self.files, self.own_files, self.random_counts = {}, {}, {}
        self.seen = Counter()
        self.kernel = None
        for name in ("out_00000_000.root", "out_410470_001.root"):
            (folder / name).write_text("the user's own")
            self.note(folder / name)
        for _ in range(3):
            self.add_file()
        self.restart()

    def step(self):
        weights = {
            self.new_dataframe: 3, self.book: 12, self.ask: 10, self.ask_again: 6, self.snapshot: 1, self.draw: 1,
            self.rewrite_file: 2, self.add_file: 0.5, self.remove_file: 0.3, self.edit_header: 2, self.set_global: 3,
            self.cancel: 1.5, self.forget: 1, self.lose_worker: 0.4, self.restart: 0.4,
            self.edit_cell: 2, self.submit: 0.3, self.damage_store: 1,
        }  # fmt: skip
        (step,) = self.chance.choices(list(weights), list(weights.values())) if self.nodes else [self.new_dataframe]
        print(f"{self.seen['steps']}: {step.__name__} at {time.strftime('%X')}", end=" ", flush=True)
        self.seen.update(["steps", step.__name__])
        step()
        print()
        self.check_results()
        # A server would go on serving the old version of an open file.
        assert not [path for path in self.kernel("open_files") if path.startswith(f"{self.folder}/f")]
        for path, digest in self.own_files.items():
            assert digest == self.digest(path), path

    def digest(self, path):
        status = path.stat()
        with path.open("rb") as file:
            return status.st_size, status.st_mtime_ns, hashlib.sha256(file.read(1 << 16)).digest()

    def note(self, path):
        self.own_files[path] = self.digest(path)

    def write(self, path):
        entries, with_signal = self.chance.choice(SIZES), self.chance.random() < 0.85
        self.files[path] = (entries, self.chance.randrange(1, 10**6), with_signal)
        print(path.name, self.files[path], end=" ")
        draft = path.with_suffix(".new") if self.chance.random() < 0.5 else path
        self.local.root.WriteNotebookFile(str(draft), *self.files[path])
        draft.replace(path)
        self.note(path)

    def add_file(self):
        self.write(self.folder / f"f{self.chance.randrange(5) if len(self.files) > 2 else len(self.files)}.root")

    def rewrite_file(self):
        self.write(self.chance.choice(sorted(self.files)))

    def remove_file(self):
        if len(self.files) > 2:
            path = self.chance.choice(sorted(self.files))
            path.unlink()
            del self.files[path], self.own_files[path]

    def edit_header(self):
        name = self.chance.choice(sorted(self.edits))
        self.edits[name] = self.chance.choice({"high": [10, 20], "factor": [1, 3], "unused": range(99)}[name])
        print(self.edits, end="")
        self.header.write_text(HEADER.format(**self.edits))

    def damage_store(self):
        """Removes, cuts short or alters some of the reuse store's items."""
        chance = random.Random(self.chance.random())
        for path in sorted({each.resolve() for each in self.home.glob("**/hepdeck-reuse-2/??/*/*-column-*")}):
            with suppress(FileNotFoundError), path.open("r+b") as file:
                place = chance.randrange(path.stat().st_size or 1)
                match chance.randrange(12):
                    case 0:
                        path.unlink()
                    case 1:
                        file.truncate(place)
                    case 2:
                        os.pwrite(file.fileno(), b"\xff", place)

    def edit_cell(self):
        self.term = self.chance.choice([0, 1])
        print(self.term, end="")
        self.kernel("declare", CELL.format(term=self.term))

    @property
    def code(self):
        return self.header.read_text() + CELL.format(term=self.term)

    def set_global(self):
        name = self.chance.choice(sorted(SETTINGS))
        self.settings[name] = self.chance.choice(SETTINGS[name])
        print(self.settings[name], end="")
        self.kernel("run", self.settings[name])

    def restart(self):
        if self.kernel:
            self.kernel.kill()
        self.kernel = Kernel(self.cluster.name, str(self.header))
        self.kernel("declare", CELL.format(term=self.term))
        self.settings = {name: values[0] for name, values in SETTINGS.items()}
        self.nodes = []

    def some_files(self):
        """The paths, and what the user types for them."""
        locate = self.chance.choice([str, self.url_of])
        if self.chance.random() < 0.25:
            return sorted(self.files), locate(self.folder / "f?.root")
        paths = self.chance.sample(sorted(self.files), self.chance.randint(1, 2))
        return paths, list(map(locate, paths))

    def new_dataframe(self):
        paths, typed = self.some_files()
        node = Node(None, files=paths)
        node.head = node
        print(node.id, typed, end="")
        assert self.kernel("open", node.id, typed, self.chance.choice([None, None, None, 5])) is None
        for calls in PREAMBLE:
            self.nodes.append(node)
            node = self.add(node, self.chance.choice(calls), "transform")
        self.nodes.append(node)
        return node

    def add(self, parent, call, how):
        node = Node(parent.head, parent, call)
        # As locally, a static keeps its first value in the kernel, and other actions decide where a Report's loop ends.
        calls = [each.call for each in node.chain]
        if node.is_ranged and (TABLE in calls or call[0] == "Report"):
            return self.add(parent, ACTIONS[0], how) if how == "book" else None
        print(f" {node.id}={parent.id}.{call}", end="")
        if isinstance(refusal := self.kernel(how, node.id, parent.id, call), Refusal):
            assert "signal" in refusal
            return None
        return node

    def frames(self):
        return [node for node in self.nodes if len(node.chain) >= len(PREAMBLE) and node.call not in ACTIONS]

    def results(self):
        return [node for node in self.nodes if node.call in ACTIONS]

    def book(self):
        node = self.chance.choice(self.frames())
        for call in self.chance.sample(TRANSFORMATIONS, self.chance.randint(0, 2) if len(node.chain) < 6 else 0):
            if call == UNGUARDED and self.chance.random() < 0.9:
                self.nodes.append(node := self.add(node, GUARD, "transform"))
            if added := self.add(node, call, "transform"):
                self.nodes.append(node := added)
        action = self.chance.choice(ACTIONS)
        is_of_all = action[0] == "Report" and self.chance.random() < 0.5
        self.nodes.append(result := self.add(node.head if is_of_all else node, action, "book"))
        return result

    def ask(self, result=None, interrupt_after=0):
        result = result or self.chance.choice([each for each in self.results() if each.value is None] or [self.book()])
        print(" asks", result.id, end="")
        if isinstance(refusal := self.kernel("ask", result.id, interrupt_after), Refusal):
            print(" ->", refusal, end="")
            self.seen["errors"] += 1
            assert (interrupt_after and refusal == "interrupted") or self.may_fail(result.head, refusal), refusal
            if refusal != "interrupted" and self.chance.random() < 0.7:
                self.forget(result.head)
        else:
            self.seen.update(dict(zip(WAYS, self.kernel("reuse"), strict=True)))
            assert not any(note.startswith("The generated loop has failed") for note in self.kernel("loop_notes"))

    def ask_again(self):
        """Runs a cell anew, on a new dataframe or an old one, with the same action or another."""
        old = self.chance.choice(self.results() or [self.book()])
        node = (
            self.new_dataframe()
            if self.chance.random() < 0.3
            else next(each for each in self.frames() if each.head is old.head)
        )
        for call in (each.call for each in old.chain[len(PREAMBLE) : -1]):
            if added := self.add(node, call, "transform"):
                self.nodes.append(node := added)
        self.nodes.append(result := self.add(node, self.chance.choice([old.call, old.call, *ACTIONS[-2:]]), "book"))
        self.ask(result)

    def submit(self):
        result = self.book()
        if isinstance(refusal := self.kernel("submit", result.id), Refusal):
            assert "runs in one piece" in refusal, refusal
        self.ask(result)

    def cancel(self):
        self.ask(
            self.book(), interrupt_after=self.chance.choice([0.01, 0.03, 0.1, 0.3, 1]) * self.chance.uniform(0.5, 1)
        )

    def lose_worker(self):
        self.cluster.wait(2)
        worker = psutil.Process(self.chance.choice(sorted(self.cluster.client.run(os.getpid).values())))
        result = self.book()
        timer = threading.Timer(self.chance.uniform(0, 0.5), worker.kill)
        timer.start()
        self.ask(result)
        timer.join()
        worker.wait(30)

    def forget(self, head=None):
        head = head or self.chance.choice(self.nodes).head
        self.kernel("forget", [node.id for node in self.nodes if node.head is head])
        self.nodes = [node for node in self.nodes if node.head is not head]

    def draw(self):
        paths, typed = self.some_files()
        seed, code = self.chance.choice([7, 8]), self.chance.choice(["gRandom->Rndm() < 0.2", "ana::rng.Rndm() < 0.2"])
        count = self.kernel("random_count", typed, seed, code)
        entries = sum(self.files[path][0] for path in paths)
        assert abs(count - 0.2 * entries) <= 6 * (0.16 * entries) ** 0.5
        assert self.random_counts.setdefault((seed, code, *(self.files[path] for path in paths)), count) == count

    def snapshot(self):
        node, output = self.chance.choice(self.frames()), self.folder / "out.root"
        print(node.id, end="")
        if isinstance(refusal := self.kernel("snapshot", node.id, str(output)), Refusal):
            print(" ->", refusal, end="")
            assert self.may_fail(node.head, refusal), refusal
            return
        self.note(output)
        self.check_results()
        expected = self.local.book(node.chain, self.code, self.settings).AsNumpy(["x", "y"])
        written = self.local.root.RDataFrame("t", str(output)).AsNumpy(["x", "y"])
        assert all((written[name] == expected[name]).all() for name in "xy")

    def may_fail(self, head, refusal):
        """Whether the error is justified: its cause must be present, and the error must name it."""
        codes = " ".join(str(node.call) for node in self.nodes if node.head is head)
        if any(path not in self.files and path.name in refusal for path in head.files):
            return True
        if refusal.startswith("The kernel's event loop"):
            lacks_signal = any(not self.files[path][2] for path in head.files if path in self.files)
            return ("signal" in codes and lacks_signal) or ("reads element 1" in refusal and "v[1]" in codes)
        for words, has_it in (("has no column 'signal'", False), ("has a column 'signal'", True)):
            if words in refusal:
                files = (path for path in head.files if path in self.files and path.name in refusal)
                return any(self.files[path][2] == has_it for path in files)
        return '"v[1] > 0.5" of a Filter reads element 1 of a collection of 1' in refusal and "v[1]" in codes

    def check_results(self):
        ready = self.kernel("ready")
        assert isinstance(ready, dict), ready
        for result in self.results():
            if result.value is None and result.id in ready:
                self.seen["results"] += 1
                assert ready[result.id] == pytest.approx(self.expected(result), rel=1e-9), result.id
                result.value = ready[result.id]
            assert ready.get(result.id) == result.value

    def expected(self, result):
        assert result.is_ranged or all(path in self.files for path in result.head.files)
        needed = {node.id: node for node in result.chain}
        is_filtered = any(node.call[0] in ("Filter", "Below", "Range") for node in result.chain)
        if result.call[0] == "Report" and not is_filtered:
            named = [
                node
                for node in self.frames()
                if node.head is result.head and node.call[0] == "Filter" and node.call[1][1:]
            ]
            needed |= {node.id: node for each in named for node in each.chain}
        nodes = sorted(needed.values(), key=lambda node: (node is result, node.id))
        return numbers_of(result.call[0], self.local.book(nodes, self.code, self.settings))


def test_each_result_is_that_of_local_rdataframe_or_an_error(
    root, origin, relay, request, monkeypatch, tmp_path, hepdeck_home
):
    minutes, seed = (request.config.getoption(f"--notebook-{name}") for name in ("minutes", "seed"))
    for name in QUICK_ROOT:
        monkeypatch.delenv(name)
    folder = origin.directory / uuid.uuid4().hex
    folder.mkdir()
    with hepdeck.start("local", name="notebook", workers=2, cache=tmp_path / "cache") as cluster:
        notebook = Notebook(
            root, cluster, folder, lambda path: relay.url(f"{folder.name}/{path.name}"), hepdeck_home, seed
        )
        try:
            end = time.monotonic() + 60 * minutes
            while notebook.seen["steps"] < BRIEF_STEPS or time.monotonic() < end:
                notebook.step()
            while not all(notebook.seen[name] for name in WAYS):
                assert notebook.seen["steps"] < 4 * BRIEF_STEPS, "some way to compute a chunk is never taken"
                notebook.step()
        finally:
            print(dict(notebook.seen))
            root.TH1.StatOverflows(False)
            with suppress(OSError):
                notebook.kernel.kill()
